// Two rolling rows in one local buffer.
// remark: along a diagonal
func.func @f(
    %a: memref<83xi32> {llvm.noalias},
    %prev: memref<332xi32> {llvm.noalias}) {
  %cst0 = arith.constant 1 : i32
  %cst1 = arith.constant 15 : i32
  %cur = memref.alloc() : memref<2x332xi32>
  affine.for %i = 0 to 83 {
    %1 = affine.load %a[%i] : memref<83xi32>
    affine.store %1, %cur[0, 0] : memref<2x332xi32>
    affine.store %cst0, %cur[1, 0] : memref<2x332xi32>
    affine.for %j = 0 to 331 {
      %2 = affine.load %prev[%j + 1] : memref<332xi32>
      %3 = arith.addi %2, %cst0 : i32
      %4 = affine.load %cur[0, %j] : memref<2x332xi32>
      %5 = affine.load %a[%i] : memref<83xi32>
      %6 = arith.addi %4, %5 : i32
      %7 = arith.minsi %3, %6 : i32
      affine.store %7, %cur[0, %j + 1] : memref<2x332xi32>
      %8 = affine.load %cur[1, %j] : memref<2x332xi32>
      %9 = arith.subi %8, %cst0 : i32
      %10 = affine.load %cur[0, %j + 1] : memref<2x332xi32>
      %11 = affine.load %prev[%j] : memref<332xi32>
      %12 = arith.addi %10, %11 : i32
      %13 = arith.maxsi %9, %12 : i32
      affine.store %13, %cur[1, %j + 1] : memref<2x332xi32>
    }
    affine.for %j = 0 to 332 {
      %14 = affine.load %cur[0, %j] : memref<2x332xi32>
      %15 = affine.load %cur[1, %j] : memref<2x332xi32>
      %16 = arith.addi %14, %15 : i32
      %17 = arith.andi %16, %cst1 : i32
      affine.store %17, %prev[%j] : memref<332xi32>
    }
  }
  memref.dealloc %cur : memref<2x332xi32>
  return
}
