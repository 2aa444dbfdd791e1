// A matrix product whose two outer loops are one.
// remark: a tile of results stays in registers
func.func @f(
    %a: memref<45x45xf32> {llvm.noalias},
    %b: memref<45x45xf32> {llvm.noalias},
    %c: memref<2025xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 2025 : index
  %c2 = arith.constant 1 : index
  %c3 = arith.constant 0.0 : f32
  %c4 = arith.constant 45 : index
  scf.for %x = %c0 to %c1 step %c2 {
    %s1 = scf.for %p = %c0 to %c4 step %c2 iter_args(%s2 = %c3) -> (f32) {
      %3 = arith.divsi %x, %c4 : index
      %4 = memref.load %a[%3, %p] : memref<45x45xf32>
      %5 = arith.remsi %x, %c4 : index
      %6 = memref.load %b[%p, %5] : memref<45x45xf32>
      %7 = arith.mulf %4, %6 : f32
      %8 = arith.addf %s2, %7 : f32
      scf.yield %8 : f32
    }
    memref.store %s1, %c[%x] : memref<2025xf32>
  }
  return
}
