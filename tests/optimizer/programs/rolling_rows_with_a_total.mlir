// A local alignment in linear space, which keeps its best score as it goes.
// remark: along a diagonal
func.func @f(
    %a: memref<83xi8> {llvm.noalias},
    %b: memref<331xi8> {llvm.noalias},
    %h: memref<331xi32> {llvm.noalias},
    %e: memref<331xi32> {llvm.noalias},
    %o: memref<1xi32> {llvm.noalias}) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 3 : i32
  %c3 = arith.constant 2 : i32
  %c4 = arith.constant -1 : i32
  %best1 = affine.for %i = 0 to 83 iter_args(%best2 = %c0) -> (i32) {
    %f3, %left4, %best5, %diag6 = affine.for %j = 0 to 331 iter_args(%f7 = %c0, %left8 = %c0, %best9 = %best2, %diag10 = %c0) -> (i32, i32, i32, i32) {
      %11 = affine.load %h[%j] : memref<331xi32>
      %12 = affine.load %e[%j] : memref<331xi32>
      %13 = arith.subi %12, %c1 : i32
      %14 = arith.subi %11, %c2 : i32
      %15 = arith.maxsi %13, %14 : i32
      affine.store %15, %e[%j] : memref<331xi32>
      %16 = arith.subi %f7, %c1 : i32
      %17 = arith.subi %left8, %c2 : i32
      %18 = arith.maxsi %16, %17 : i32
      %19 = affine.load %a[%i] : memref<83xi8>
      %20 = affine.load %b[%j] : memref<331xi8>
      %21 = arith.cmpi eq, %19, %20 : i8
      %22 = arith.select %21, %c3, %c4 : i32
      %23 = arith.addi %diag10, %22 : i32
      %24 = arith.maxsi %23, %c0 : i32
      %25 = affine.load %e[%j] : memref<331xi32>
      %26 = arith.maxsi %25, %18 : i32
      %27 = arith.maxsi %24, %26 : i32
      affine.store %27, %h[%j] : memref<331xi32>
      %28 = arith.maxsi %best9, %27 : i32
      affine.yield %18, %27, %28, %11 : i32, i32, i32, i32
    }
    affine.yield %best5 : i32
  }
  affine.store %best1, %o[0] : memref<1xi32>
  return
}
