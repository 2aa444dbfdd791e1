// A 3x3 box blur in two passes, with a temporary image between them.
func.func @blur(%image: memref<1082x1922xf32>, %blurred: memref<1080x1920xf32>) {
  %ninth = arith.constant 0.111111111 : f32
  %rows = memref.alloc() : memref<1082x1920xf32>
  affine.for %y = 0 to 1082 {
    affine.for %x = 0 to 1920 {
      %left = affine.load %image[%y, %x] : memref<1082x1922xf32>
      %middle = affine.load %image[%y, %x + 1] : memref<1082x1922xf32>
      %right = affine.load %image[%y, %x + 2] : memref<1082x1922xf32>
      %two = arith.addf %left, %middle : f32
      %three = arith.addf %two, %right : f32
      affine.store %three, %rows[%y, %x] : memref<1082x1920xf32>
    }
  }
  affine.for %y = 0 to 1080 {
    affine.for %x = 0 to 1920 {
      %above = affine.load %rows[%y, %x] : memref<1082x1920xf32>
      %middle = affine.load %rows[%y + 1, %x] : memref<1082x1920xf32>
      %below = affine.load %rows[%y + 2, %x] : memref<1082x1920xf32>
      %six = arith.addf %above, %middle : f32
      %nine = arith.addf %six, %below : f32
      %mean = arith.mulf %nine, %ninth : f32
      affine.store %mean, %blurred[%y, %x] : memref<1080x1920xf32>
    }
  }
  memref.dealloc %rows : memref<1082x1920xf32>
  return
}
