// threads=3 l1=49152 l2=1048576 vector_bytes=32 registers=32
#map = affine_map<()[s0] -> (s0 - 3)>
#map1 = affine_map<()[s0] -> (s0, 21)>
#map2 = affine_map<(d0) -> (d0 + 1)>
#map3 = affine_map<(d0) -> (d0)>
#set = affine_set<(d0, d1) : (d0 - d1 >= 0)>
#set1 = affine_set<(d0, d1) : (d0 - 5 >= 0)>
module {
  func.func @f(%arg0: memref<43x43xi64>, %arg1: memref<43x43xi64>, %arg2: memref<43xi64>, %arg3: memref<i64>, %arg4: memref<43xi32>, %arg5: index) {
    %c43 = arith.constant 43 : index
    %0 = affine.apply #map()[%c43]
    %cast = memref.cast %arg0 : memref<43x43xi64> to memref<43x43xi64, strided<[?, ?], offset: ?>>
    %subview = memref.subview %cast[0, 31] [43, 1] [1, 1] : memref<43x43xi64, strided<[?, ?], offset: ?>> to memref<43xi64, strided<[?], offset: ?>>
    affine.for %arg6 = 3 to min #map1()[%0] {
      %1 = affine.load %arg1[0, %arg6] : memref<43x43xi64>
      %2 = affine.load %arg1[0, %arg6 + 1] : memref<43x43xi64>
      %3 = arith.addi %1, %2 : i64
      %4 = affine.if #set(%arg6, %arg6) -> i64 {
        %5 = affine.load %arg0[1, %arg6] : memref<43x43xi64>
        affine.yield %5 : i64
      } else {
        affine.yield %3 : i64
      }
      affine.store %4, %arg3[] : memref<i64>
    }
    affine.for %arg6 = 3 to %0 {
      affine.for %arg7 = 3 to #map2(%arg6) {
        %9 = affine.load %arg4[%arg6] : memref<43xi32>
        %10 = arith.index_cast %9 : i32 to index
        %11 = memref.load %arg1[%10, %arg6] : memref<43x43xi64>
        %12 = affine.if #set1(%arg7, %arg6) -> i64 {
          %14 = affine.load %arg1[%arg6, %arg7 + 1] : memref<43x43xi64>
          affine.yield %14 : i64
        } else {
          affine.yield %11 : i64
        }
        %c5_i64 = arith.constant 5 : i64
        %13 = arith.cmpi slt, %12, %c5_i64 : i64
        scf.if %13 {
          %14 = affine.load %arg4[%arg6] : memref<43xi32>
          %15 = arith.index_cast %14 : i32 to index
          %16 = memref.load %arg1[%15, %arg7] : memref<43x43xi64>
          %17 = arith.muli %16, %12 : i64
          memref.store %17, %arg1[%15, %arg7] : memref<43x43xi64>
        }
      }
      %1 = affine.load %arg3[] : memref<i64>
      %2 = affine.load %arg2[%arg6 floordiv 2] : memref<43xi64>
      %3 = arith.addi %1, %2 : i64
      %4 = arith.index_cast %arg6 : index to i32
      %5 = arith.extsi %4 : i32 to i64
      %6 = arith.minsi %3, %5 : i64
      %7 = affine.load %arg3[] : memref<i64>
      %8 = arith.subi %7, %6 : i64
      affine.store %8, %arg3[] : memref<i64>
      affine.for %arg7 = 3 to #map3(%arg6) {
        %9 = affine.load %arg1[%arg6 + 2, %arg7] : memref<43x43xi64>
        %10 = affine.load %subview[%arg6] : memref<43xi64, strided<[?], offset: ?>>
        %11 = arith.minsi %9, %10 : i64
        %c-7_i64 = arith.constant -7 : i64
        %12 = arith.addi %11, %c-7_i64 : i64
        %13 = affine.load %arg3[] : memref<i64>
        %14 = arith.subi %13, %12 : i64
        affine.store %14, %arg3[] : memref<i64>
      }
    }
    return
  }
}
