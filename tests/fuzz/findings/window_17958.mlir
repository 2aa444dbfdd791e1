// threads=1 l1=512 l2=4096 vector_bytes=16 registers=32
func.func @f(%in: memref<76xi8>, %out: memref<72xi8>, %weights: memref<5xi8>, %unused: index) {
  affine.for %i = 0 to 72 {
    %old = affine.load %out[%i] : memref<72xi8>
    %start = arith.extsi %old : i8 to i64
    %sum = affine.for %k = 0 to 5 iter_args(%rest = %start) -> i64 {
      %0 = affine.load %in[%i + %k] : memref<76xi8>
      %1 = affine.load %weights[%k] : memref<5xi8>
      %2 = arith.extsi %0 : i8 to i64
      %3 = arith.extsi %1 : i8 to i64
      %4 = arith.muli %2, %3 : i64
      %5 = arith.subi %rest, %4 : i64
      affine.yield %5 : i64
    }
    %new = arith.trunci %sum : i64 to i8
    affine.store %new, %out[%i] : memref<72xi8>
  }
  return
}
