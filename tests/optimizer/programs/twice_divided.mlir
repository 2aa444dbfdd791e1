// A counter that is divided by the same number twice.
// remark: its iterations are independent
func.func @f(
    %a: memref<16x16x16xf32> {llvm.noalias},
    %b: memref<4096xf32> {llvm.noalias}) {
  %cst0 = arith.constant 0 : index
  %cst1 = arith.constant 4096 : index
  %cst2 = arith.constant 1 : index
  %cst3 = arith.constant 16 : index
  scf.for %x = %cst0 to %cst1 step %cst2 {
    %1 = arith.divsi %x, %cst3 : index
    %2 = arith.divsi %1, %cst3 : index
    %3 = arith.divsi %x, %cst3 : index
    %4 = arith.remsi %3, %cst3 : index
    %5 = arith.remsi %x, %cst3 : index
    %6 = memref.load %a[%2, %4, %5] : memref<16x16x16xf32>
    memref.store %6, %b[%x] : memref<4096xf32>
  }
  return
}
