// threads=1 l1=49152 l2=1048576 vector_bytes=16 registers=32
#map = affine_map<()[s0] -> (s0 - 3)>
module {
  func.func @f(%arg0: memref<15x15xf64> {llvm.noalias}, %arg1: index) {
    %c15 = arith.constant 15 : index
    %0 = affine.apply #map()[%c15]
    affine.for %arg2 = 3 to %0 {
      affine.for %arg3 = 3 to %0 {
        affine.for %arg4 = 3 to %0 {
          %1 = affine.load %arg0[%arg3, %arg2] : memref<15x15xf64>
          %2 = affine.load %arg0[%arg4, %arg2] : memref<15x15xf64>
          %3 = arith.addf %1, %2 : f64
          %4 = affine.load %arg0[%arg3, %arg4] : memref<15x15xf64>
          %5 = arith.subf %4, %3 : f64
          affine.store %5, %arg0[%arg3, %arg4] : memref<15x15xf64>
        }
      }
    }
    return
  }
}
