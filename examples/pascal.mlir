// Prints Pascal's triangle and the sum of its last row, with the helpers that mlir-runner's programs use.
func.func private @printMemrefI32(memref<*xi32>)

func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %table = memref.alloca() : memref<5x5xi32>
  affine.for %row = 0 to 5 {
    affine.store %one, %table[%row, 0] : memref<5x5xi32>
  }
  affine.for %column = 1 to 5 {
    affine.store %zero, %table[0, %column] : memref<5x5xi32>
  }
  affine.for %row = 1 to 5 {
    affine.for %column = 1 to 5 {
      %left = affine.load %table[%row - 1, %column - 1] : memref<5x5xi32>
      %right = affine.load %table[%row - 1, %column] : memref<5x5xi32>
      %sum = arith.addi %left, %right : i32
      affine.store %sum, %table[%row, %column] : memref<5x5xi32>
    }
  }
  %any = memref.cast %table : memref<5x5xi32> to memref<*xi32>
  func.call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  %last = affine.vector_load %table[4, 0] : memref<5x5xi32>, vector<5xi32>
  %total = vector.reduction <add>, %last : vector<5xi32> into i32
  vector.print %total : i32
  return
}
