// The length of each column of a matrix of any size, as a new array.
func.func @column_norms(%matrix: memref<?x?xf64>) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %matrix, %c0 : memref<?x?xf64>
  %columns = memref.dim %matrix, %c1 : memref<?x?xf64>
  %norms = memref.alloc(%columns) : memref<?xf64>
  scf.for %j = %c0 to %columns step %c1 {
    %squares = scf.for %i = %c0 to %rows step %c1 iter_args(%sum = %zero) -> (f64) {
      %x = memref.load %matrix[%i, %j] : memref<?x?xf64>
      %square = arith.mulf %x, %x : f64
      %next = arith.addf %sum, %square : f64
      scf.yield %next : f64
    }
    %norm = math.sqrt %squares : f64
    memref.store %norm, %norms[%j] : memref<?xf64>
  }
  return %norms : memref<?xf64>
}
