// A transposed convolution with stride 2.
// remark: a tile of results stays in registers
func.func @f(
    %x: memref<9x7x37xf32> {llvm.noalias},
    %w: memref<9x11x4x4xf32> {llvm.noalias},
    %y: memref<11x16x76xf32> {llvm.noalias}) {
  affine.for %c = 0 to 9 {
    affine.for %o = 0 to 11 {
      affine.for %h = 0 to 7 {
        affine.for %v = 0 to 37 {
          affine.for %r = 0 to 4 {
            affine.for %t = 0 to 4 {
              %1 = affine.load %y[%o, 2 * %h + %r, 2 * %v + %t] : memref<11x16x76xf32>
              %2 = affine.load %x[%c, %h, %v] : memref<9x7x37xf32>
              %3 = affine.load %w[%c, %o, %r, %t] : memref<9x11x4x4xf32>
              %4 = arith.mulf %2, %3 : f32
              %5 = arith.addf %1, %4 : f32
              affine.store %5, %y[%o, 2 * %h + %r, 2 * %v + %t] : memref<11x16x76xf32>
            }
          }
        }
      }
    }
  }
  return
}
