// threads=2 l1=512 l2=4096 vector_bytes=64 registers=16
func.func @f(%terms: memref<76xi64> {llvm.noalias}, %sums: memref<76xi64> {llvm.noalias}, %unused: index) {
  affine.for %i = 3 to 73 {
    affine.for %j = 3 to affine_map<(d0) -> (d0 + 1)>(%i) step 3 {
      %0 = affine.load %sums[%i mod 4] : memref<76xi64>
      %1 = affine.load %terms[%j + 2] : memref<76xi64>
      %2 = arith.subi %0, %1 : i64
      %3 = math.absi %2 : i64
      %4 = affine.load %sums[%i] : memref<76xi64>
      %5 = arith.subi %4, %3 : i64
      affine.store %5, %sums[%i] : memref<76xi64>
    }
  }
  return
}
