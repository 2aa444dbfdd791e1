// A matrix product on flat arrays whose row length is dynamic.
// remark: a tile of results stays in registers
// shapes: 67 4489 4489 4489
func.func @f(
    %z: memref<?xf32> {llvm.noalias},
    %a: memref<?xf32> {llvm.noalias},
    %b: memref<?xf32> {llvm.noalias},
    %c: memref<?xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %N = memref.dim %z, %c0 : memref<?xf32>
  %NN = memref.dim %a, %c0 : memref<?xf32>
  scf.for %i = %c0 to %N step %c1 {
    scf.for %j = %c0 to %N step %c1 {
      scf.for %p = %c0 to %N step %c1 {
        %1 = arith.muli %i, %N : index
        %2 = arith.addi %1, %j : index
        %3 = memref.load %c[%2] : memref<?xf32>
        %4 = arith.muli %i, %N : index
        %5 = arith.addi %4, %p : index
        %6 = memref.load %a[%5] : memref<?xf32>
        %7 = arith.muli %p, %N : index
        %8 = arith.addi %7, %j : index
        %9 = memref.load %b[%8] : memref<?xf32>
        %10 = arith.mulf %6, %9 : f32
        %11 = arith.addf %3, %10 : f32
        %12 = arith.muli %i, %N : index
        %13 = arith.addi %12, %j : index
        memref.store %11, %c[%13] : memref<?xf32>
      }
    }
  }
  return
}
