// A buffer of each outer iteration, which a divided counter fills and another loop reads.
// remark: its iterations are independent
func.func @f(%a: memref<5x8x16xf32> {llvm.noalias}, %b: memref<5x127xf32> {llvm.noalias}) {
  affine.for %i = 0 to 5 {
    %row = memref.alloc() : memref<128xf32>
    affine.for %x = 0 to 128 {
      %0 = affine.load %a[%i, %x floordiv 16, %x mod 16] : memref<5x8x16xf32>
      %1 = math.absf %0 : f32
      %2 = math.sqrt %1 : f32
      affine.store %2, %row[%x] : memref<128xf32>
    }
    affine.for %y = 0 to 127 {
      %0 = affine.load %row[%y] : memref<128xf32>
      %1 = affine.load %row[%y + 1] : memref<128xf32>
      %2 = arith.subf %0, %1 : f32
      affine.store %2, %b[%i, %y] : memref<5x127xf32>
    }
    memref.dealloc %row : memref<128xf32>
  }
  return
}
