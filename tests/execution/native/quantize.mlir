// Rounds the two halves of a complex spectrum to 128-bit magnitudes, and reduces them by several moduli.
memref.global "private" constant @moduli : memref<3xi64> = dense<[2305843009213693951, 1000000007, 4294967291]>
func.func private @transform(memref<300xcomplex<f64>>)
func.func private @scramble(memref<3x600xi64>)

func.func @quantize(%spectrum: memref<300xcomplex<f64>> {llvm.noalias}, %out: memref<3x600xi64> {llvm.noalias}) {
  %half = arith.constant 300 : index
  %zero = arith.constant 0.0 : f64
  %scale = arith.constant 1.0e25 : f64
  %moduli = memref.get_global @moduli : memref<3xi64>
  %signs = memref.alloc() : memref<600xi1>
  %magnitudes = memref.alloc() : memref<600xi128>
  %residues = memref.alloc() : memref<3x600xi64>
  func.call @transform(%spectrum) : (memref<300xcomplex<f64>>) -> ()
  affine.for %i = 0 to 600 {
    %z = affine.load %spectrum[%i mod 300] : memref<300xcomplex<f64>>
    %is_real = arith.cmpi ult, %i, %half : index
    %re = complex.re %z : complex<f64>
    %im = complex.im %z : complex<f64>
    %part = arith.select %is_real, %re, %im : f64
    %sign = arith.cmpf olt, %part, %zero : f64
    %size = math.absf %part : f64
    %scaled = arith.mulf %size, %scale : f64
    %magnitude = arith.fptoui %scaled : f64 to i128
    affine.store %sign, %signs[%i] : memref<600xi1>
    affine.store %magnitude, %magnitudes[%i] : memref<600xi128>
  }
  affine.for %k = 0 to 3 {
    affine.for %i = 0 to 600 {
      %modulus = affine.load %moduli[%k] : memref<3xi64>
      %magnitude = affine.load %magnitudes[%i] : memref<600xi128>
      %sign = affine.load %signs[%i] : memref<600xi1>
      %wide = arith.extui %modulus : i64 to i128
      %remainder = arith.remui %magnitude, %wide : i128
      %positive = arith.trunci %remainder : i128 to i64
      %negative = arith.subi %modulus, %positive : i64
      %residue = arith.select %sign, %negative, %positive : i64
      affine.store %residue, %residues[%k, %i] : memref<3x600xi64>
    }
  }
  func.call @scramble(%residues) : (memref<3x600xi64>) -> ()
  affine.for %k = 0 to 3 {
    affine.for %i = 0 to 600 {
      %residue = affine.load %residues[%k, %i] : memref<3x600xi64>
      affine.store %residue, %out[%k, %i] : memref<3x600xi64>
    }
  }
  memref.dealloc %signs : memref<600xi1>
  memref.dealloc %magnitudes : memref<600xi128>
  memref.dealloc %residues : memref<3x600xi64>
  return
}
