// Many edit distances, each in the same local table.
// remark: run their inner loops together
func.func @f(
    %a: memref<150x161xi8> {llvm.noalias},
    %b: memref<150x75xi8> {llvm.noalias},
    %o: memref<150xi32> {llvm.noalias}) {
  %c0 = arith.constant 1 : i32
  %c1 = arith.constant 0 : i32
  %h = memref.alloc() : memref<162x76xi32>
  affine.for %n = 0 to 150 {
    affine.for %j = 0 to 76 {
      %1 = arith.index_cast %j : index to i32
      affine.store %1, %h[0, %j] : memref<162x76xi32>
    }
    affine.for %i = 0 to 161 {
      %2 = arith.index_cast %i : index to i32
      affine.store %2, %h[%i + 1, 0] : memref<162x76xi32>
      affine.for %j = 0 to 75 {
        %3 = affine.load %h[%i, %j + 1] : memref<162x76xi32>
        %4 = affine.load %h[%i + 1, %j] : memref<162x76xi32>
        %5 = arith.minsi %3, %4 : i32
        %6 = arith.addi %5, %c0 : i32
        %7 = affine.load %h[%i, %j] : memref<162x76xi32>
        %8 = affine.load %a[%n, %i] : memref<150x161xi8>
        %9 = affine.load %b[%n, %j] : memref<150x75xi8>
        %10 = arith.cmpi eq, %8, %9 : i8
        %11 = arith.select %10, %c1, %c0 : i32
        %12 = arith.addi %7, %11 : i32
        %13 = arith.minsi %6, %12 : i32
        affine.store %13, %h[%i + 1, %j + 1] : memref<162x76xi32>
      }
    }
    %14 = affine.load %h[161, 75] : memref<162x76xi32>
    affine.store %14, %o[%n] : memref<150xi32>
  }
  memref.dealloc %h : memref<162x76xi32>
  return
}
