// threads=1 l1=2048 l2=16384 vector_bytes=16 registers=16
#map = affine_map<()[s0] -> (s0 - 3)>
module {
  func.func @f(%arg0: memref<11x11xi8> {llvm.noalias}, %arg1: memref<11x11xi16> {llvm.noalias}, %arg2: memref<11xi64> {llvm.noalias}, %arg3: memref<11xi32> {llvm.noalias}, %arg4: memref<11xi32> {llvm.noalias}, %arg5: index) {
    %c11 = arith.constant 11 : index
    %0 = affine.apply #map()[%c11]
    %cast = memref.cast %arg0 : memref<11x11xi8> to memref<11x11xi8, strided<[?, ?], offset: ?>>
    %subview = memref.subview %cast[9, 0] [1, 11] [1, 1] : memref<11x11xi8, strided<[?, ?], offset: ?>> to memref<11xi8, strided<[?], offset: ?>>
    affine.for %arg6 = 3 to %0 {
      %1 = affine.load %arg2[%arg6] : memref<11xi64>
      %2 = affine.load %arg0[0, %arg6] : memref<11x11xi8>
      %3 = arith.extsi %2 : i8 to i64
      %4 = arith.muli %1, %3 : i64
      %5 = arith.index_cast %arg6 : index to i32
      %6 = arith.extsi %5 : i32 to i64
      %7 = arith.cmpi slt, %4, %6 : i64
      %8 = arith.select %7, %4, %6 : i64
      %c-7_i64 = arith.constant -7 : i64
      %9 = arith.subi %8, %c-7_i64 : i64
      %10 = arith.trunci %9 : i64 to i8
      affine.store %10, %arg0[2, %arg6] : memref<11x11xi8>
      %11 = affine.load %arg4[%arg6] : memref<11xi32>
      %12 = arith.index_cast %11 : i32 to index
      %13 = memref.load %arg2[%12] : memref<11xi64>
      %14 = affine.load %arg3[%arg6] : memref<11xi32>
      %15 = arith.extsi %14 : i32 to i64
      %16 = arith.addi %13, %15 : i64
      %c5_i64 = arith.constant 5 : i64
      %17 = arith.subi %16, %c5_i64 : i64
      %18 = affine.load %arg3[%arg6] : memref<11xi32>
      %19 = arith.extsi %18 : i32 to i64
      %20 = arith.addi %19, %17 : i64
      %21 = arith.trunci %20 : i64 to i32
      affine.store %21, %arg3[%arg6] : memref<11xi32>
    }
    affine.for %arg6 = 3 to %0 {
      %1 = affine.load %subview[%arg6] : memref<11xi8, strided<[?], offset: ?>>
      %2 = arith.extsi %1 : i8 to i64
      %3 = affine.load %arg1[1, -%arg6 + symbol(%0)] : memref<11x11xi16>
      %4 = arith.extsi %3 : i16 to i64
      %5 = arith.muli %2, %4 : i64
      %c-7_i64 = arith.constant -7 : i64
      %6 = arith.minsi %5, %c-7_i64 : i64
      %7 = affine.load %arg1[2, %arg6] : memref<11x11xi16>
      %8 = arith.extsi %7 : i16 to i64
      %9 = arith.cmpi slt, %8, %6 : i64
      %10 = arith.select %9, %8, %6 : i64
      %11 = arith.trunci %10 : i64 to i16
      affine.store %11, %arg1[2, %arg6] : memref<11x11xi16>
    }
    return
  }
}
