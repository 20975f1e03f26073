include "QView/Dialect/IR/QViewOps.td"
