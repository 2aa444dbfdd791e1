// A product of 16-bit matrices whose partial sums are recorded, so that its steps cannot be paired.
// remark: lanes
func.func @f(
    %a: memref<24x41xi16> {llvm.noalias},
    %b: memref<41x24xi16> {llvm.noalias},
    %c: memref<24x24xi32> {llvm.noalias},
    %seen: memref<24x24x41xi32> {llvm.noalias}) {
  affine.for %i = 0 to 24 {
    affine.for %j = 0 to 24 {
      affine.for %p = 0 to 41 {
        %1 = affine.load %c[%i, %j] : memref<24x24xi32>
        %2 = affine.load %a[%i, %p] : memref<24x41xi16>
        %3 = arith.extsi %2 : i16 to i32
        %4 = affine.load %b[%p, %j] : memref<41x24xi16>
        %5 = arith.extsi %4 : i16 to i32
        %6 = arith.muli %3, %5 : i32
        %7 = arith.addi %1, %6 : i32
        affine.store %7, %c[%i, %j] : memref<24x24xi32>
        %8 = affine.load %c[%i, %j] : memref<24x24xi32>
        affine.store %8, %seen[%i, %j, %p] : memref<24x24x41xi32>
      }
    }
  }
  return
}
