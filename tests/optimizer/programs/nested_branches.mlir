// An alignment whose three branches each store a score and a direction.
// remark: along a diagonal
func.func @f(
    %a: memref<83xi8> {llvm.noalias},
    %b: memref<331xi8> {llvm.noalias},
    %h: memref<84x332xi32> {llvm.noalias},
    %tb: memref<84x332xi8> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 0 : i32
  %c2 = arith.constant 1 : i32
  %c3 = arith.constant -1 : i32
  %c4 = arith.constant 0 : i8
  %c5 = arith.constant 1 : i8
  %c6 = arith.constant 2 : i8
  affine.for %i = 0 to 84 {
    affine.for %j = 0 to 332 {
      %1 = arith.cmpi eq, %i, %c0 : index
      scf.if %1 {
        %2 = arith.index_cast %j : index to i32
        %3 = arith.subi %c1, %2 : i32
        affine.store %3, %h[%i, %j] : memref<84x332xi32>
      } else {
        %4 = arith.cmpi eq, %j, %c0 : index
        scf.if %4 {
          %5 = arith.index_cast %i : index to i32
          %6 = arith.subi %c1, %5 : i32
          affine.store %6, %h[%i, %j] : memref<84x332xi32>
        } else {
          %7 = affine.load %h[%i - 1, %j - 1] : memref<84x332xi32>
          %8 = affine.load %a[%i - 1] : memref<83xi8>
          %9 = affine.load %b[%j - 1] : memref<331xi8>
          %10 = arith.cmpi eq, %8, %9 : i8
          %11 = arith.select %10, %c2, %c3 : i32
          %12 = arith.addi %7, %11 : i32
          %13 = affine.load %h[%i - 1, %j] : memref<84x332xi32>
          %14 = arith.subi %13, %c2 : i32
          %15 = affine.load %h[%i, %j - 1] : memref<84x332xi32>
          %16 = arith.subi %15, %c2 : i32
          %17 = arith.cmpi sge, %12, %14 : i32
          %18 = arith.cmpi sge, %12, %16 : i32
          %19 = arith.andi %17, %18 : i1
          scf.if %19 {
            affine.store %12, %h[%i, %j] : memref<84x332xi32>
            affine.store %c4, %tb[%i, %j] : memref<84x332xi8>
          } else {
            %20 = arith.cmpi sge, %14, %16 : i32
            scf.if %20 {
              affine.store %14, %h[%i, %j] : memref<84x332xi32>
              affine.store %c5, %tb[%i, %j] : memref<84x332xi8>
            } else {
              affine.store %16, %h[%i, %j] : memref<84x332xi32>
              affine.store %c6, %tb[%i, %j] : memref<84x332xi8>
            }
          }
        }
      }
    }
  }
  return
}
