"""Canonicalization of allocations, copies and descriptors."""

import pytest


def function(body, result=""):
    return f"func.func @f(%a: memref<4x6xi32>, %n: index, %k: i32) {result} {{\n{body}\n}}"


def test_constant_sizes_move_into_the_type_and_out_of_dim(optimize):
    body = """
        %c1 = arith.constant 1 : index
        %c4 = arith.constant 4 : index
        %c6 = arith.constant 6 : index
        %copy = memref.alloc(%c4, %c6) : memref<?x?xi32>
        memref.copy %a, %copy : memref<4x6xi32> to memref<?x?xi32>
        %size = memref.dim %copy, %c1 : memref<?x?xi32>
        %x = memref.load %copy[%c1, %c4] : memref<?x?xi32>
        memref.dealloc %copy : memref<?x?xi32>
        return %size, %x : index, i32"""
    run = optimize(function(body, "-> (index, i32)"), "-canonicalize")
    assert "?" not in run.text
    assert run.count("memref.dim") == 0
    run.assert_same_results()


def test_a_buffer_that_is_never_read_goes_with_its_stores(optimize):
    body = """
        %unread = memref.alloc() : memref<i32>
        memref.store %k, %unread[] : memref<i32>
        memref.dealloc %unread : memref<i32>
        memref.copy %a, %a : memref<4x6xi32> to memref<4x6xi32>
        return"""
    assert "memref." not in optimize(function(body), "-canonicalize").text


@pytest.mark.parametrize(("after", "scopes"), [("", 0), ("vector.print %k : i32", 1)])
def test_a_scope_that_allocates_is_kept_unless_the_function_ends_with_it(optimize, after, scopes):
    body = f"""
        memref.alloca_scope {{
          %copy = memref.alloca() : memref<4x6xi32>
          memref.copy %a, %copy : memref<4x6xi32> to memref<4x6xi32>
        }}
        {after}
        return"""
    run = optimize(function(body), "-canonicalize")
    assert run.count("memref.alloca_scope") == scopes
    run.assert_same_results()


def test_a_buffer_rebuilt_from_its_descriptor_is_that_buffer(optimize):
    type = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
    body = f"""
        %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %a
          : memref<4x6xi32> -> memref<i32>, index, index, index, index, index
        %same = memref.reinterpret_cast %base
          to offset: [%offset], sizes: [%sizes#0, %sizes#1], strides: [%strides#0, %strides#1] : memref<i32> to {type}
        memref.store %k, %same[%strides#1, %sizes#0] : {type}
        return"""
    run = optimize(function(body), "-canonicalize")
    assert "memref.store %arg2, %arg0[%c1, %c4] : memref<4x6xi32>" in run.text
    run.assert_same_results()


def test_a_reinterpretation_with_other_dynamic_strides_is_not_the_identity(optimize):
    type = "memref<2xi32, strided<[?]>>"
    body = f"""
        %c1 = arith.constant 1 : index
        %first = memref.reinterpret_cast %a to offset: [0], sizes: [2], strides: [%n] : memref<4x6xi32> to {type}
        %opaque = memref.assume_alignment %first, 4 : {type}
        %twice = arith.addi %n, %n : index
        %second = memref.reinterpret_cast %opaque to offset: [0], sizes: [2], strides: [%twice] : {type} to {type}
        memref.store %k, %second[%c1] : {type}
        return"""
    run = optimize(function(body), "-canonicalize")
    assert run.count("memref.reinterpret_cast") == 2


def test_affine_accesses_reach_through_a_subview_and_a_reshape(optimize):
    view = "memref<3x2xi32, strided<[8, 2], offset: ?>>"
    body = f"""
        %one = affine.min affine_map<(n) -> (n, 1)>(%n)
        %flat = memref.collapse_shape %a [[0, 1]] : memref<4x6xi32> into memref<24xi32>
        %wide = memref.expand_shape %flat [[0, 1]] output_shape [6, 4] : memref<24xi32> into memref<6x4xi32>
        %part = memref.subview %wide[%one, 1] [3, 2] [2, 2] : memref<6x4xi32> to {view}
        affine.for %i = 0 to 3 {{
          affine.store %k, %part[2 - %i, %i mod 2] : {view}
        }}
        return"""
    run = optimize(function(body), "-affine-fold-memref-alias-ops")
    assert run.ops("affine.store")[0].buffer.op is None
    run.assert_same_results()
