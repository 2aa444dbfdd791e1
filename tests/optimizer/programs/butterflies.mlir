// The stages of an FFT, with subscripts made by shifts and masks.
// remark: each stage has constant strides
func.func @f(
    %re: memref<2x4096xf32> {llvm.noalias},
    %im: memref<2x4096xf32> {llvm.noalias},
    %wr: memref<2048xf32> {llvm.noalias},
    %wi: memref<2048xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 2 : index
  %c2 = arith.constant 1 : index
  %c3 = arith.constant 12 : index
  %c4 = arith.constant 2048 : index
  %c5 = arith.constant 11 : index
  scf.for %b = %c0 to %c1 step %c2 {
    scf.for %s = %c0 to %c3 step %c2 {
      scf.for %p = %c0 to %c4 step %c2 {
        %1 = arith.shli %c2, %s : index
        %2 = arith.subi %1, %c2 : index
        %3 = arith.andi %p, %2 : index
        %4 = arith.shrsi %p, %s : index
        %5 = arith.addi %s, %c2 : index
        %6 = arith.shli %4, %5 : index
        %7 = arith.addi %6, %3 : index
        %8 = arith.shli %c2, %s : index
        %9 = arith.addi %7, %8 : index
        %10 = arith.subi %c5, %s : index
        %11 = arith.shli %3, %10 : index
        %12 = memref.load %re[%b, %9] : memref<2x4096xf32>
        %13 = memref.load %wr[%11] : memref<2048xf32>
        %14 = arith.mulf %12, %13 : f32
        %15 = memref.load %im[%b, %9] : memref<2x4096xf32>
        %16 = memref.load %wi[%11] : memref<2048xf32>
        %17 = arith.mulf %15, %16 : f32
        %18 = arith.subf %14, %17 : f32
        %19 = memref.load %re[%b, %9] : memref<2x4096xf32>
        %20 = memref.load %wi[%11] : memref<2048xf32>
        %21 = arith.mulf %19, %20 : f32
        %22 = memref.load %im[%b, %9] : memref<2x4096xf32>
        %23 = memref.load %wr[%11] : memref<2048xf32>
        %24 = arith.mulf %22, %23 : f32
        %25 = arith.addf %21, %24 : f32
        %26 = memref.load %re[%b, %7] : memref<2x4096xf32>
        %27 = memref.load %im[%b, %7] : memref<2x4096xf32>
        %28 = arith.addf %26, %18 : f32
        memref.store %28, %re[%b, %7] : memref<2x4096xf32>
        %29 = arith.addf %27, %25 : f32
        memref.store %29, %im[%b, %7] : memref<2x4096xf32>
        %30 = arith.subf %26, %18 : f32
        memref.store %30, %re[%b, %9] : memref<2x4096xf32>
        %31 = arith.subf %27, %25 : f32
        memref.store %31, %im[%b, %9] : memref<2x4096xf32>
      }
    }
  }
  return
}
