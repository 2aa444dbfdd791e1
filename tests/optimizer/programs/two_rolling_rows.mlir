// An edit distance that copies each row over the one before.
// remark: along a diagonal
func.func @f(
    %a: memref<83xi8> {llvm.noalias},
    %b: memref<331xi8> {llvm.noalias},
    %prev: memref<332xi32> {llvm.noalias}) {
  %c0 = arith.constant 1 : i32
  %c1 = arith.constant 0 : i32
  %cur = memref.alloc() : memref<332xi32>
  affine.for %i = 0 to 83 {
    %1 = arith.index_cast %i : index to i32
    %2 = arith.addi %1, %c0 : i32
    affine.store %2, %cur[0] : memref<332xi32>
    affine.for %j = 0 to 331 {
      %3 = affine.load %prev[%j + 1] : memref<332xi32>
      %4 = arith.addi %3, %c0 : i32
      %5 = affine.load %cur[%j] : memref<332xi32>
      %6 = arith.addi %5, %c0 : i32
      %7 = arith.minsi %4, %6 : i32
      %8 = affine.load %prev[%j] : memref<332xi32>
      %9 = affine.load %a[%i] : memref<83xi8>
      %10 = affine.load %b[%j] : memref<331xi8>
      %11 = arith.cmpi eq, %9, %10 : i8
      %12 = arith.select %11, %c1, %c0 : i32
      %13 = arith.addi %8, %12 : i32
      %14 = arith.minsi %7, %13 : i32
      affine.store %14, %cur[%j + 1] : memref<332xi32>
    }
    affine.for %j = 0 to 332 {
      %15 = affine.load %cur[%j] : memref<332xi32>
      affine.store %15, %prev[%j] : memref<332xi32>
    }
  }
  memref.dealloc %cur : memref<332xi32>
  return
}
