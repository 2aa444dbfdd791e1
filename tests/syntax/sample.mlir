#loc = loc("origin")
#map = affine_map<(d0)[s0] -> (d0 * 2 + s0 - 1)>
#set = affine_set<(d0)[s0] : (-d0 + s0 - 1 >= 0, d0 mod 2 == 0)>
module @sample attributes {user.origin = #loc} {
  memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.000000e+00, 2.500000e-01], [3.14159274, 0x7F800000]]>
  func.func private @observe(memref<?xf32, strided<[?], offset: ?>> {llvm.noalias}, i32) -> (i1 {user.flag})
  func.func @loops(%arg0: memref<?x8xf32> {llvm.noalias}, %arg1: index) -> f32 {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense<[1, -2]> : vector<2xi8>
    %c1 = arith.constant 1 : index
    %alloc = memref.alloc(%arg1) {alignment = 64 : i64} : memref<?xf32, 1>
    %0 = affine.for %arg2 = 0 to %arg1 step 2 iter_args(%arg3 = %cst) -> (f32) {
      %2 = affine.apply #map(%arg2)[%arg1]
      %3 = affine.load %arg0[%2 + symbol(%arg1), %arg2 mod 8] : memref<?x8xf32>
      affine.if #set(%arg2)[%arg1] {
        affine.store %3, %alloc[%arg2] : memref<?xf32, 1>
      }
      %4 = arith.addf %arg3, %3 fastmath<nnan,ninf> : f32
      affine.yield %4 : f32
    }
    %1:2 = scf.for %arg2 = %c1 to %arg1 step %c1 iter_args(%arg3 = %0, %arg4 = %cst) -> (f32, f32) {
      %2 = memref.load %alloc[%arg2] : memref<?xf32, 1>
      scf.yield %arg4, %2 : f32, f32
    }
    return %1#1 : f32
  }
  func.func @branches(%arg0: i32, %arg1: memref<?xf32, strided<[?], offset: ?>>) -> i32 {
    %f = constant @observe : (memref<?xf32, strided<[?], offset: ?>>, i32) -> i1
    cf.br ^bb1(%arg0 : i32)
  ^bb1(%0: i32):  // 2 preds: ^bb0, ^bb1
    %1 = call @observe(%arg1, %0) : (memref<?xf32, strided<[?], offset: ?>>, i32) -> i1
    %2 = call_indirect %f(%arg1, %0) : (memref<?xf32, strided<[?], offset: ?>>, i32) -> i1
    %3 = arith.addi %0, %0 overflow<nsw> : i32
    cf.cond_br %1, ^bb1(%3 : i32), ^bb2
  ^bb2:  // pred: ^bb1
    %4 = "user.op"(%3) <{mode = 2 : i8}> ({
    ^bb0(%arg2: !user.thing<[1]>):
      "user.end"() {blob = dense_resource<weights> : tensor<2xi16>, list = [1, "two", @a::@b, array<i32: 3>]} : () -> ()
    }) : (i32) -> i64
    %5 = builtin.unrealized_conversion_cast %4 : i64 to i32
    return %5 : i32
  }
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x0200000001000200"
    }
  }
#-}
