// An edit distance in a single row.
// remark: along a diagonal
func.func @f(
    %a: memref<83xi8> {llvm.noalias},
    %b: memref<331xi8> {llvm.noalias},
    %row: memref<332xi32> {llvm.noalias}) {
  %c0 = arith.constant 1 : i32
  %c1 = arith.constant 0 : i32
  affine.for %i = 0 to 83 {
    %1 = affine.load %row[0] : memref<332xi32>
    %2 = arith.index_cast %i : index to i32
    %3 = arith.addi %2, %c0 : i32
    affine.store %3, %row[0] : memref<332xi32>
    %diag4 = affine.for %j = 0 to 331 iter_args(%diag5 = %1) -> (i32) {
      %6 = affine.load %row[%j + 1] : memref<332xi32>
      %7 = arith.addi %6, %c0 : i32
      %8 = affine.load %row[%j] : memref<332xi32>
      %9 = arith.addi %8, %c0 : i32
      %10 = arith.minsi %7, %9 : i32
      %11 = affine.load %a[%i] : memref<83xi8>
      %12 = affine.load %b[%j] : memref<331xi8>
      %13 = arith.cmpi eq, %11, %12 : i8
      %14 = arith.select %13, %c1, %c0 : i32
      %15 = arith.addi %diag5, %14 : i32
      %16 = arith.minsi %10, %15 : i32
      affine.store %16, %row[%j + 1] : memref<332xi32>
      affine.yield %6 : i32
    }
  }
  return
}
