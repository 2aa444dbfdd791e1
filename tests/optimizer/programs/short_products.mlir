// A product of 16-bit matrices, with an odd number of steps.
// remark: a tile of results stays in registers
func.func @f(
    %a: memref<29x41xi16> {llvm.noalias},
    %b: memref<41x37xi16> {llvm.noalias},
    %c: memref<29x37xi32> {llvm.noalias}) {
  affine.for %i = 0 to 29 {
    affine.for %j = 0 to 37 {
      affine.for %p = 0 to 41 {
        %1 = affine.load %c[%i, %j] : memref<29x37xi32>
        %2 = affine.load %a[%i, %p] : memref<29x41xi16>
        %3 = arith.extsi %2 : i16 to i32
        %4 = affine.load %b[%p, %j] : memref<41x37xi16>
        %5 = arith.extsi %4 : i16 to i32
        %6 = arith.muli %3, %5 : i32
        %7 = arith.addi %1, %6 : i32
        affine.store %7, %c[%i, %j] : memref<29x37xi32>
      }
    }
  }
  return
}
