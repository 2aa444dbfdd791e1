// Farthest-point sampling: distances over short rows, then the place of their maximum.
// remark: would not change the extremum
func.func @f(
    %x: memref<1031x13xf32> {llvm.noalias},
    %m: memref<1031xf32> {llvm.noalias},
    %c: memref<5xi32> {llvm.noalias}) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant -1.0 : f32
  %c2 = arith.constant 0.0 : f32
  %c3 = arith.constant 5.0 : f32
  %cur1 = affine.for %t = 0 to 5 iter_args(%cur2 = %c0) -> (i32) {
    affine.store %cur2, %c[%t] : memref<5xi32>
    %best3, %arg4 = affine.for %i = 0 to 1031 iter_args(%best5 = %c1, %arg6 = %c0) -> (f32, i32) {
      %s7 = affine.for %d = 0 to 13 iter_args(%s8 = %c2) -> (f32) {
        %9 = affine.load %x[%i, %d] : memref<1031x13xf32>
        %10 = arith.index_cast %cur2 : i32 to index
        %11 = memref.load %x[%10, %d] : memref<1031x13xf32>
        %12 = arith.subf %9, %11 : f32
        %13 = affine.load %x[%i, %d] : memref<1031x13xf32>
        %14 = arith.index_cast %cur2 : i32 to index
        %15 = memref.load %x[%14, %d] : memref<1031x13xf32>
        %16 = arith.subf %13, %15 : f32
        %17 = arith.mulf %12, %16 : f32
        %18 = arith.addf %s8, %17 : f32
        affine.yield %18 : f32
      }
      %19 = affine.load %m[%i] : memref<1031xf32>
      %20 = arith.addf %19, %c3 : f32
      %21 = arith.cmpf olt, %20, %s7 : f32
      %22 = arith.select %21, %20, %s7 : f32
      affine.store %22, %m[%i] : memref<1031xf32>
      %23 = affine.load %m[%i] : memref<1031xf32>
      %24 = arith.cmpf ogt, %23, %best5 : f32
      %best25, %arg26 = scf.if %24 -> (f32, i32) {
        %27 = affine.load %m[%i] : memref<1031xf32>
        %28 = arith.index_cast %i : index to i32
        scf.yield %27, %28 : f32, i32
      } else {
        scf.yield %best5, %arg6 : f32, i32
      }
      affine.yield %best25, %arg26 : f32, i32
    }
    affine.yield %arg4 : i32
  }
  return
}
