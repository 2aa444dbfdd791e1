// A separable filter with 11 taps.
// remark: rows 4
func.func @f(
    %x: memref<54x150xf32> {llvm.noalias},
    %g: memref<11xf32> {llvm.noalias},
    %y: memref<43x139xf32> {llvm.noalias}) {
  %c0 = arith.constant 0.0 : f32
  %t = memref.alloc() : memref<54x139xf32>
  affine.for %i = 0 to 54 {
    affine.for %j = 0 to 139 {
      %s1 = affine.for %r = 0 to 11 iter_args(%s2 = %c0) -> (f32) {
        %3 = affine.load %x[%i, %j + %r] : memref<54x150xf32>
        %4 = affine.load %g[%r] : memref<11xf32>
        %5 = arith.mulf %3, %4 : f32
        %6 = arith.addf %s2, %5 : f32
        affine.yield %6 : f32
      }
      affine.store %s1, %t[%i, %j] : memref<54x139xf32>
    }
  }
  affine.for %i = 0 to 43 {
    affine.for %j = 0 to 139 {
      %u7 = affine.for %r = 0 to 11 iter_args(%u8 = %c0) -> (f32) {
        %9 = affine.load %t[%i + %r, %j] : memref<54x139xf32>
        %10 = affine.load %g[%r] : memref<11xf32>
        %11 = arith.mulf %9, %10 : f32
        %12 = arith.addf %u8, %11 : f32
        affine.yield %12 : f32
      }
      affine.store %u7, %y[%i, %j] : memref<43x139xf32>
    }
  }
  memref.dealloc %t : memref<54x139xf32>
  return
}
