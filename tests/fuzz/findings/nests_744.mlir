// threads=2 l1=512 l2=4096 vector_bytes=64 registers=16
#map = affine_map<()[s0] -> (s0 - 3)>
#map1 = affine_map<(d0) -> (d0 + 1)>
#set = affine_set<(d0, d1) : (d0 - 5 >= 0)>
#set1 = affine_set<(d0, d1) : (d0 - d1 >= 0)>
module {
  func.func @f(%arg0: memref<25x25x3xi16>, %arg1: memref<25x25x3xi16>, %arg2: memref<25x3xi16>, %arg3: memref<25xi16>, %arg4: index) {
    %c25 = arith.constant 25 : index
    %0 = affine.apply #map()[%c25]
    %alloc = memref.alloc() : memref<25x25xi16>
    %alloc_0 = memref.alloc() : memref<25x25x3xi16>
    affine.for %arg5 = 0 to %c25 {
      affine.for %arg6 = 0 to %c25 {
        %c-7_i16 = arith.constant -7 : i16
        affine.store %c-7_i16, %alloc[%arg5, %arg6] : memref<25x25xi16>
      }
    }
    affine.for %arg5 = 0 to %c25 {
      affine.for %arg6 = 0 to %c25 {
        affine.for %arg7 = 0 to 3 {
          %c3_i16 = arith.constant 3 : i16
          affine.store %c3_i16, %alloc_0[%arg5, %arg6, %arg7] : memref<25x25x3xi16>
        }
      }
    }
    affine.for %arg5 = 3 to 6 {
      affine.for %arg6 = #map1(%arg5) to %0 {
        affine.for %arg7 = 0 to 3 {
          %1 = affine.load %arg3[%arg6 + %arg7 - 1] : memref<25xi16>
          %2 = affine.load %arg0[%arg5, %arg6 + %arg7 - 1, %arg7] : memref<25x25x3xi16>
          %3 = arith.subi %1, %2 : i16
          %4 = arith.index_cast %arg5 : index to i32
          %5 = arith.trunci %4 : i32 to i16
          %6 = arith.addi %3, %5 : i16
          %7 = affine.if #set(%arg6, %arg5) -> i16 {
            %8 = affine.load %arg3[%arg5] : memref<25xi16>
            affine.yield %8 : i16
          } else {
            affine.yield %6 : i16
          }
          affine.if #set1(%arg6, %arg5) {
            %8 = affine.load %arg3[%arg5 + %arg7 - 1] : memref<25xi16>
            %9 = arith.addi %8, %7 : i16
            affine.store %9, %arg3[%arg5 + %arg7 - 1] : memref<25xi16>
          }
        }
      }
    }
    affine.for %arg5 = 3 to %0 step 3 {
      affine.for %arg6 = 3 to %0 {
        %1 = affine.load %arg2[%arg6 - 1, 2] : memref<25x3xi16>
        %2 = affine.load %arg3[%arg5] : memref<25xi16>
        %3 = arith.minsi %1, %2 : i16
        %4 = affine.load %arg3[%arg5 floordiv 2] : memref<25xi16>
        %c5_i16 = arith.constant 5 : i16
        %5 = arith.floordivsi %4, %c5_i16 : i16
        affine.store %5, %arg3[%arg5 floordiv 2] : memref<25xi16>
        affine.for %arg7 = 0 to 3 {
          %6 = affine.load %alloc_0[%arg5 + %arg7 - 1, %arg6, %arg7] : memref<25x25x3xi16>
          %7 = affine.load %arg1[%arg5, %arg6 + 1, %arg7] : memref<25x25x3xi16>
          %8 = arith.addi %6, %7 : i16
          %9 = affine.load %arg0[%arg5 + %arg7 - 1, %arg6, %arg7] : memref<25x25x3xi16>
          %10 = arith.subi %9, %8 : i16
          affine.store %10, %arg0[%arg5 + %arg7 - 1, %arg6, %arg7] : memref<25x25x3xi16>
        }
      }
      affine.for %arg6 = 3 to %0 {
        affine.for %arg7 = 0 to 3 {
          %1 = affine.load %arg2[%arg6, %arg7] : memref<25x3xi16>
          %2 = affine.load %alloc[%arg6, %arg5] : memref<25x25xi16>
          %3 = arith.addi %1, %2 : i16
          %c3_i16 = arith.constant 3 : i16
          %c0_i16 = arith.constant 0 : i16
          %4 = arith.cmpi slt, %c0_i16, %c3_i16 : i16
          %5 = scf.if %4 -> (i16) {
            %6 = arith.floordivsi %3, %c3_i16 : i16
            scf.yield %6 : i16
          } else {
            scf.yield %3 : i16
          }
          affine.store %5, %arg2[%arg5 + %arg7 - 1, %arg7] : memref<25x3xi16>
        }
      }
    }
    memref.dealloc %alloc : memref<25x25xi16>
    memref.dealloc %alloc_0 : memref<25x25x3xi16>
    return
  }
}
