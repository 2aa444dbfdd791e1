// threads=1 l1=512 l2=4096 vector_bytes=64 registers=16
#map = affine_map<()[s0] -> (s0 - 3)>
#map1 = affine_map<(d0) -> (d0 + 1)>
module {
  func.func private @difference(%arg0: f32, %arg1: f32) -> f32 {
    %0 = arith.subf %arg1, %arg0 : f32
    return %0 : f32
  }
  func.func @f(%arg0: memref<11x11xf32> {llvm.noalias}, %arg1: memref<11x11xf32> {llvm.noalias}, %arg2: memref<11xf32> {llvm.noalias}, %arg3: memref<11xf64> {llvm.noalias}, %arg4: index) {
    %c11 = arith.constant 11 : index
    %0 = affine.apply #map()[%c11]
    affine.for %arg5 = 3 to %0 {
      affine.for %arg6 = 3 to %0 {
        %1 = affine.load %arg3[%arg5] : memref<11xf64>
        %2 = arith.truncf %1 : f64 to f32
        %cst = arith.constant 2.500000e-01 : f32
        %3 = arith.mulf %2, %cst : f32
        %4 = affine.for %arg7 = 3 to #map1(%arg6) iter_args(%arg8 = %3) -> (f32) {
          %10 = affine.load %arg0[%arg7 floordiv 2, %arg5] : memref<11x11xf32>
          %cst_0 = arith.constant 2.500000e-01 : f32
          %11 = func.call @difference(%10, %cst_0) : (f32, f32) -> f32
          %12 = arith.extf %11 : f32 to f64
          affine.store %12, %arg3[%arg5] : memref<11xf64>
          %13 = affine.load %arg1[%arg5 - 2, %arg7] : memref<11x11xf32>
          %14 = arith.subf %11, %13 : f32
          %15 = arith.mulf %arg8, %14 : f32
          affine.yield %15 : f32
        }
        %5 = affine.load %arg3[%arg5] : memref<11xf64>
        %6 = arith.truncf %5 : f64 to f32
        %7 = arith.cmpf olt, %6, %4 : f32
        %8 = arith.select %7, %6, %4 : f32
        %9 = arith.extf %8 : f32 to f64
        affine.store %9, %arg3[%arg5] : memref<11xf64>
      }
    }
    return
  }
}
