memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 64 : i64}
memref.global @scratch : memref<4xf32> = uninitialized
memref.global "private" @outside : memref<f32>
func.func @buffers(%a: memref<8x?xf32>, %i: index, %x: f32, %bytes: memref<64xi8>, %tag: memref<1xi32>) {
  %0 = memref.alloc(%i) {alignment = 16} : memref<?xf32>
  %1 = memref.alloca(%i)[%i] : memref<?xf32, strided<[1], offset: ?>>
  %2 = memref.realloc %0(%i) : memref<?xf32> to memref<?xf32>
  %3 = memref.realloc %2 : memref<?xf32> to memref<4xf32>
  %4 = memref.get_global @table : memref<2xi32>
  %5 = memref.alloca_scope -> f32 {
    memref.alloca_scope.return %x : f32
  }
  memref.alloca_scope {
  }
  %6 = memref.load %a[%i, %i] {nontemporal = true} : memref<8x?xf32>
  memref.store %6, %3[%i] : memref<4xf32>
  memref.copy %1, %3 : memref<?xf32, strided<[1], offset: ?>> to memref<4xf32>
  memref.prefetch %3[%i], write, locality<2>, data : memref<4xf32>
  %7 = memref.atomic_rmw maximumf %x, %3[%i] : (f32, memref<4xf32>) -> f32
  %8 = memref.generic_atomic_rmw %3[%i] : memref<4xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  }
  memref.dma_start %a[%i, %i], %3[%i], %i, %tag[%i], %i, %i : memref<8x?xf32>, memref<4xf32>, memref<1xi32>
  memref.dma_wait %tag[%i], %i : memref<1xi32>
  %9 = memref.cast %a : memref<8x?xf32> to memref<*xf32>
  %10 = memref.memory_space_cast %3 : memref<4xf32> to memref<4xf32, 1>
  %11 = memref.assume_alignment %3, 16 : memref<4xf32>
  %12:2 = memref.distinct_objects %3, %a : memref<4xf32>, memref<8x?xf32>
  %13 = memref.transpose %a (i, j) -> (j, i) : memref<8x?xf32> to memref<?x8xf32, strided<[1, ?]>>
  %14 = memref.view %bytes[%i][%i] : memref<64xi8> to memref<?x2xf32>
  %15 = memref.subview %a[1, %i] [1, 4] [1, 2] : memref<8x?xf32> to memref<4xf32, strided<[2], offset: ?>>
  %16 = memref.reinterpret_cast %9 to offset: [0], sizes: [%i], strides: [1] : memref<*xf32> to memref<?xf32>
  %17 = memref.expand_shape %a [[0, 1], [2]] output_shape [2, 4, %i] : memref<8x?xf32> into memref<2x4x?xf32>
  %18 = memref.collapse_shape %a [[0, 1]] : memref<8x?xf32> into memref<?xf32>
  %19 = memref.reshape %3(%4) : (memref<4xf32>, memref<2xi32>) -> memref<?x?xf32>
  %20 = memref.dim %a, %i : memref<8x?xf32>
  %21 = memref.rank %9 : memref<*xf32>
  %22 = memref.extract_aligned_pointer_as_index %a : memref<8x?xf32> -> index
  %23:6 = memref.extract_strided_metadata %a : memref<8x?xf32> -> memref<f32>, index, index, index, index, index
  memref.dealloc %3 : memref<4xf32>
  return
}
func.func @vectors(%a: memref<4x8xf32>, %i: index, %x: f32, %v: vector<4xf32>, %w: vector<2x4xf32>) {
  %m = vector.create_mask %i : vector<4xi1>
  %n = vector.constant_mask [1, 2] : vector<4x2xi1>
  %s = vector.step : vector<4xindex>
  %0 = vector.load %a[%i, %i] {alignment = 16} : memref<4x8xf32>, vector<4xf32>
  vector.store %w, %a[%i, %i] : memref<4x8xf32>, vector<2x4xf32>
  %1 = vector.maskedload %a[%i, %i], %m, %v : memref<4x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %a[%i, %i], %m, %v : memref<4x8xf32>, vector<4xi1>, vector<4xf32>
  %2 = vector.expandload %a[%i, %i], %m, %v : memref<4x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %a[%i, %i], %m, %v : memref<4x8xf32>, vector<4xi1>, vector<4xf32>
  %3 = vector.gather %a[%i, %i] [%s], %m, %v
    : memref<4x8xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %a[%i, %i] [%s], %m, %v : memref<4x8xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>
  %4 = vector.transfer_read %a[%i, %i], %x, %n {permutation_map = affine_map<(i, j) -> (j, i)>}
    : memref<4x8xf32>, vector<2x4xf32>
  vector.transfer_write %v, %a[%i, %i], %m {in_bounds = [true]} : vector<4xf32>, memref<4x8xf32>
  vector.mask %m { vector.transfer_write %v, %a[%i, %i] : vector<4xf32>, memref<4x8xf32> } : vector<4xi1>
  %5 = vector.mask %m { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %6 = vector.broadcast %v : vector<4xf32> to vector<2x4xf32>
  %7 = vector.extract %w[1, %i] : f32 from vector<2x4xf32>
  %8 = vector.insert %v, %w[%i] : vector<4xf32> into vector<2x4xf32>
  %9:4 = vector.to_elements %v : vector<4xf32>
  %10 = vector.from_elements %x, %9#1 : vector<2xf32>
  %11 = vector.extract_strided_slice %w {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]}
    : vector<2x4xf32> to vector<2x2xf32>
  %12 = vector.insert_strided_slice %10, %w {offsets = [1, 1], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  %13 = vector.shuffle %v, %10 [5, 0, -1] : vector<4xf32>, vector<2xf32>
  %14 = vector.interleave %v, %v : vector<4xf32> -> vector<8xf32>
  %15:2 = vector.deinterleave %v : vector<4xf32> -> vector<2xf32>
  %16 = vector.transpose %w, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %17 = vector.shape_cast %w : vector<2x4xf32> to vector<8xf32>
  %18 = vector.bitcast %v : vector<4xf32> to vector<8xi16>
  %19 = vector.fma %v, %v, %v : vector<4xf32>
  %20 = vector.reduction <mul>, %v, %x fastmath<reassoc> : vector<4xf32> into f32
  %21 = vector.multi_reduction <maximumf>, %w, %v [0] : vector<2x4xf32> to vector<4xf32>
  %22 = vector.outerproduct %10, %v, %w : vector<2xf32>, vector<4xf32>
  %23 = vector.outerproduct %v, %x : vector<4xf32>, f32
  %24 = vector.contract {
    indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  } %w, %v, %10 : vector<2x4xf32>, vector<4xf32> into vector<2xf32>
  %25 = vector.type_cast %a : memref<4x8xf32> to memref<4xvector<8xf32>>
  vector.print %v : vector<4xf32>
  vector.print %x : f32 punctuation <comma>
  vector.print str "done"
  vector.print punctuation <open>
  return
}
func.func @tensors(%t: tensor<?xf32>, %i: index, %x: f32) -> tensor<?xf32> {
  %0 = vector.transfer_read %t[%i], %x : tensor<?xf32>, vector<4xf32>
  %1 = vector.transfer_write %0, %t[%i] : vector<4xf32>, tensor<?xf32>
  return %1 : tensor<?xf32>
}
