// threads=2 l1=49152 l2=1048576 vector_bytes=32 registers=16
#map = affine_map<()[s0] -> (s0 - 3)>
module {
  func.func @f(%arg0: memref<25x25xi64> {llvm.noalias}, %arg1: memref<25x25xi16> {llvm.noalias}, %arg2: memref<25xi32> {llvm.noalias}, %arg3: memref<25xi16> {llvm.noalias}, %arg4: index) {
    %c25 = arith.constant 25 : index
    %0 = affine.apply #map()[%c25]
    %alloc = memref.alloc() : memref<25xi32>
    %alloc_0 = memref.alloc() : memref<25x25xi64>
    affine.for %arg5 = 0 to %c25 {
      %c-7_i32 = arith.constant -7 : i32
      affine.store %c-7_i32, %alloc[%arg5] : memref<25xi32>
    }
    affine.for %arg5 = 0 to %c25 {
      affine.for %arg6 = 0 to %c25 {
        %c5_i32 = arith.constant 5 : i32
        %1 = arith.extsi %c5_i32 : i32 to i64
        affine.store %1, %alloc_0[%arg5, %arg6] : memref<25x25xi64>
      }
    }
    %cast = memref.cast %arg0 : memref<25x25xi64> to memref<25x25xi64, strided<[?, ?], offset: ?>>
    %subview = memref.subview %cast[19, 0] [1, 25] [1, 1] : memref<25x25xi64, strided<[?, ?], offset: ?>> to memref<25xi64, strided<[?], offset: ?>>
    affine.for %arg5 = 3 to %0 {
      %1 = affine.load %alloc[%arg5] : memref<25xi32>
      %2 = affine.load %arg0[1, %arg5] : memref<25x25xi64>
      %3 = arith.trunci %2 : i64 to i32
      %4 = arith.subi %1, %3 : i32
      %5 = affine.load %arg3[%arg5 - 2] : memref<25xi16>
      %6 = arith.extsi %5 : i16 to i32
      %7 = arith.muli %4, %6 : i32
      %c-7_i32 = arith.constant -7 : i32
      %8 = arith.subi %7, %c-7_i32 : i32
      %9 = affine.for %arg6 = 3 to %0 iter_args(%arg7 = %8) -> (i32) {
        %12 = arith.index_cast %arg6 : index to i32
        %13 = affine.load %alloc[%arg6 floordiv 2] : memref<25xi32>
        %14 = arith.subi %12, %13 : i32
        %15 = arith.subi %arg7, %14 : i32
        affine.yield %15 : i32
      }
      %10 = affine.load %alloc[%arg5] : memref<25xi32>
      %11 = arith.muli %10, %9 : i32
      affine.store %11, %alloc[%arg5] : memref<25xi32>
    }
    memref.dealloc %alloc : memref<25xi32>
    memref.dealloc %alloc_0 : memref<25x25xi64>
    return
  }
}
