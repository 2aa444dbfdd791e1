// Second-order filters along rows that are too long to transpose whole.
// remark: run their inner loops together
func.func @f(
    %x: memref<37x2100xf32> {llvm.noalias},
    %c: memref<37x5xf32> {llvm.noalias},
    %y: memref<37x2100xf32> {llvm.noalias}) {
  %c0 = arith.constant 0.0 : f32
  %c1 = arith.constant 0.3 : f32
  affine.for %m = 0 to 37 {
    %s11, %s22 = affine.for %i = 0 to 2100 iter_args(%s13 = %c0, %s24 = %c0) -> (f32, f32) {
      %5 = affine.load %c[%m, 0] : memref<37x5xf32>
      %6 = affine.load %x[%m, %i] : memref<37x2100xf32>
      %7 = arith.mulf %5, %6 : f32
      %8 = arith.addf %7, %s13 : f32
      %9 = affine.load %c[%m, 1] : memref<37x5xf32>
      %10 = affine.load %x[%m, %i] : memref<37x2100xf32>
      %11 = arith.mulf %9, %10 : f32
      %12 = affine.load %c[%m, 3] : memref<37x5xf32>
      %13 = arith.mulf %c1, %12 : f32
      %14 = arith.mulf %13, %8 : f32
      %15 = arith.subf %11, %14 : f32
      %16 = arith.addf %15, %s24 : f32
      %17 = affine.load %c[%m, 2] : memref<37x5xf32>
      %18 = affine.load %x[%m, %i] : memref<37x2100xf32>
      %19 = arith.mulf %17, %18 : f32
      %20 = affine.load %c[%m, 4] : memref<37x5xf32>
      %21 = arith.mulf %c1, %20 : f32
      %22 = arith.mulf %21, %8 : f32
      %23 = arith.subf %19, %22 : f32
      affine.store %8, %y[%m, %i] : memref<37x2100xf32>
      affine.yield %16, %23 : f32, f32
    }
  }
  return
}
