// Forces within a cut-off, on arrays of dynamic size.
// remark: run their inner loops together
// shapes: 67x3 67x3
func.func @f(
    %p: memref<?x3xf64>,
    %f: memref<?x3xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 1.0 : f64
  %c4 = arith.constant 0.5 : f64
  %N = memref.dim %p, %c0 : memref<?x3xf64>
  scf.for %i = %c0 to %N step %c1 {
    scf.for %j = %c0 to %N step %c1 {
      %1 = arith.cmpi ne, %i, %j : index
      scf.if %1 {
        %2 = memref.load %p[%i, %c0] : memref<?x3xf64>
        %3 = memref.load %p[%j, %c0] : memref<?x3xf64>
        %4 = arith.subf %2, %3 : f64
        %5 = memref.load %p[%i, %c1] : memref<?x3xf64>
        %6 = memref.load %p[%j, %c1] : memref<?x3xf64>
        %7 = arith.subf %5, %6 : f64
        %8 = memref.load %p[%i, %c2] : memref<?x3xf64>
        %9 = memref.load %p[%j, %c2] : memref<?x3xf64>
        %10 = arith.subf %8, %9 : f64
        %11 = arith.mulf %4, %4 : f64
        %12 = arith.mulf %7, %7 : f64
        %13 = arith.addf %11, %12 : f64
        %14 = arith.mulf %10, %10 : f64
        %15 = arith.addf %13, %14 : f64
        %16 = arith.cmpf olt, %15, %c3 : f64
        scf.if %16 {
          %17 = arith.divf %c3, %15 : f64
          %18 = arith.mulf %17, %17 : f64
          %19 = arith.mulf %18, %17 : f64
          %20 = arith.subf %19, %c4 : f64
          %21 = arith.mulf %19, %20 : f64
          %22 = arith.mulf %21, %17 : f64
          %23 = memref.load %f[%i, %c0] : memref<?x3xf64>
          %24 = arith.mulf %22, %4 : f64
          %25 = arith.addf %23, %24 : f64
          memref.store %25, %f[%i, %c0] : memref<?x3xf64>
          %26 = memref.load %f[%i, %c1] : memref<?x3xf64>
          %27 = arith.mulf %22, %7 : f64
          %28 = arith.addf %26, %27 : f64
          memref.store %28, %f[%i, %c1] : memref<?x3xf64>
          %29 = memref.load %f[%i, %c2] : memref<?x3xf64>
          %30 = arith.mulf %22, %10 : f64
          %31 = arith.addf %29, %30 : f64
          memref.store %31, %f[%i, %c2] : memref<?x3xf64>
        }
      }
    }
  }
  return
}
