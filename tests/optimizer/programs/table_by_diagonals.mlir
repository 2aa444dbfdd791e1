// An optimal search tree, with the place of each minimum.
// remark: each step then reads rows
func.func @f(
    %w: memref<84x84xi32> {llvm.noalias},
    %c: memref<84x84xi32> {llvm.noalias},
    %r: memref<84x84xi32> {llvm.noalias}) {
  %c0 = arith.constant 1000000000 : i32
  affine.for %l = 2 to 84 {
    affine.for %i = 0 to affine_map<(d0) -> (83 + 1 - d0)>(%l) {
      affine.store %c0, %c[%i, %i + %l] : memref<84x84xi32>
      affine.for %p = affine_map<(d0) -> (d0 + 1)>(%i) to affine_map<(d0, d1) -> (d0 + d1)>(%i, %l) {
        %1 = affine.load %c[%i, %p] : memref<84x84xi32>
        %2 = affine.load %c[%p, %i + %l] : memref<84x84xi32>
        %3 = arith.addi %1, %2 : i32
        %4 = affine.load %w[%i, %i + %l] : memref<84x84xi32>
        %5 = arith.addi %3, %4 : i32
        %6 = affine.load %c[%i, %i + %l] : memref<84x84xi32>
        %7 = arith.cmpi slt, %5, %6 : i32
        scf.if %7 {
          affine.store %5, %c[%i, %i + %l] : memref<84x84xi32>
          %8 = arith.index_cast %p : index to i32
          affine.store %8, %r[%i, %i + %l] : memref<84x84xi32>
        }
      }
    }
  }
  return
}
