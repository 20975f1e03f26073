// RUN: qview-opt %s --qview-to-nvvm=chip=sm_70 --verify-diagnostics

// expected-error @below {{unknown chip 'sm_70'; use one of sm_80}}
module {}
