// C += A * B, written as the textbook's three loops.
func.func @matmul(%A: memref<1000x1100xf64>, %B: memref<1100x1200xf64>, %C: memref<1000x1200xf64>) {
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1200 {
      affine.for %k = 0 to 1100 {
        %a = affine.load %A[%i, %k] : memref<1000x1100xf64>
        %b = affine.load %B[%k, %j] : memref<1100x1200xf64>
        %c = affine.load %C[%i, %j] : memref<1000x1200xf64>
        %product = arith.mulf %a, %b : f64
        %sum = arith.addf %c, %product : f64
        affine.store %sum, %C[%i, %j] : memref<1000x1200xf64>
      }
    }
  }
  return
}
