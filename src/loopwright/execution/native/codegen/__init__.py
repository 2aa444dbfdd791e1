"""MLIR to the text of LLVM IR, op by op. Nothing here decides anything about loops."""
