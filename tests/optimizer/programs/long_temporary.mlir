// Weights that one loop computes and another uses.
// remark: run their inner loops together
func.func @f(
    %x: memref<531x3xf32> {llvm.noalias},
    %y: memref<531x3xf32> {llvm.noalias}) {
  %c0 = arith.constant 0.0 : f32
  affine.for %i = 0 to 531 {
    affine.for %d = 0 to 3 {
      affine.store %c0, %y[%i, %d] : memref<531x3xf32>
    }
    %z1 = affine.for %j = 0 to 531 iter_args(%z2 = %c0) -> (f32) {
      %s3 = affine.for %d = 0 to 3 iter_args(%s4 = %c0) -> (f32) {
        %5 = affine.load %x[%i, %d] : memref<531x3xf32>
        %6 = affine.load %x[%j, %d] : memref<531x3xf32>
        %7 = arith.subf %5, %6 : f32
        %8 = affine.load %x[%i, %d] : memref<531x3xf32>
        %9 = affine.load %x[%j, %d] : memref<531x3xf32>
        %10 = arith.subf %8, %9 : f32
        %11 = arith.mulf %7, %10 : f32
        %12 = arith.addf %s4, %11 : f32
        affine.yield %12 : f32
      }
      %13 = arith.negf %s3 : f32
      %14 = math.exp %13 : f32
      %15 = arith.addf %z2, %14 : f32
      affine.for %d = 0 to 3 {
        %16 = affine.load %y[%i, %d] : memref<531x3xf32>
        %17 = affine.load %x[%j, %d] : memref<531x3xf32>
        %18 = arith.mulf %14, %17 : f32
        %19 = arith.addf %16, %18 : f32
        affine.store %19, %y[%i, %d] : memref<531x3xf32>
      }
      affine.yield %15 : f32
    }
    affine.for %d = 0 to 3 {
      %20 = affine.load %y[%i, %d] : memref<531x3xf32>
      %21 = arith.divf %20, %z1 : f32
      affine.store %21, %y[%i, %d] : memref<531x3xf32>
    }
  }
  return
}
