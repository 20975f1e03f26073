// RUN: qview-opt %s --split-input-file --verify-diagnostics --qview-check-barriers

!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @one_thread(%m: !map, %i: index) workgroup(%t: !tile) kernel {
    %b = qview.barrier_create : !qview.barrier
    %x = gpu.thread_id x
    %first = arith.cmpi eq, %x, %i : index
    // expected-note @+1 {{the threads may part here}}
    scf.if %first {
      // expected-error @+1 {{must be run by every thread of the block}}
      qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
    }
    qview.barrier_commit %b
    qview.barrier_wait %b
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
gpu.module @kernels {
  gpu.func @trip_count_differs(%m: !map, %i: index) kernel {
    %b = qview.barrier_create : !qview.barrier
    %x = gpu.thread_id x
    // expected-note @+1 {{the threads may part here}}
    scf.for %j = %x to %i step %i {
      // expected-error @+1 {{must be run by every thread of the block}}
      qview.barrier_commit %b
      qview.barrier_wait %b
    }
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
gpu.module @kernels {
  gpu.func @early_exit(%m: !map, %i: index) kernel {
    %b = qview.barrier_create : !qview.barrier
    %x = gpu.global_id x
    %done = arith.cmpi ugt, %x, %i : index
    // expected-note @+1 {{the threads may part here}}
    cf.cond_br %done, ^exit, ^work
    ^work:
    // expected-error @+1 {{must be run by every thread of the block}}
    qview.barrier_commit %b
    qview.barrier_wait %b
    cf.br ^exit
    ^exit:
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @coordinate_differs(%m: !map) workgroup(%t: !tile) kernel {
    %b = qview.barrier_create : !qview.barrier
    %i = gpu.thread_id x
    // expected-error @+1 {{operand #1 depends on the thread}}
    qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
    qview.barrier_commit %b
    qview.barrier_wait %b
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
gpu.module @kernels {
  gpu.func @created_in_loop(%m: !map, %i: index) kernel {
    scf.for %j = %i to %i step %i {
      // expected-error @+1 {{must run once, but stands in a loop}}
      %b = qview.barrier_create : !qview.barrier
      qview.barrier_commit %b
      qview.barrier_wait %b
    }
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @created_in_a_loop_of_branches(%again: i1) kernel {
    cf.br ^body
    ^body:
    // expected-error @+1 {{must run once, but stands in a loop}}
    %b = qview.barrier_create : !qview.barrier
    qview.barrier_commit %b
    qview.barrier_wait %b
    cf.br ^latch
    ^latch:
    cf.cond_br %again, ^body, ^exit
    ^exit:
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @never_committed(%m: !map, %i: index) workgroup(%t: !tile) kernel {
    // expected-error @+1 {{is never committed}}
    %b = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
    qview.barrier_wait %b
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @never_awaited(%m: !map, %i: index) workgroup(%t: !tile) kernel {
    // expected-error @+1 {{is never awaited}}
    %b = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
    qview.barrier_commit %b
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
// What a loop carries may differ between threads.
gpu.module @kernels {
  gpu.func @accumulates(%m: !map, %n: index) workgroup(%t: !tile) kernel {
    %b = qview.barrier_create : !qview.barrier
    %x = gpu.thread_id x
    %sum = scf.for %i = %n to %n step %n iter_args(%own = %x) -> index {
      qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
      qview.barrier_commit %b
      qview.barrier_wait %b
      scf.yield %own : index
    }
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @roles_need_the_block_size() kernel {
    // expected-error @+1 {{covers 256 threads, so the kernel needs 'known_block_size = array<i32: 256, 1, 1>'}}
    qview.roles [4, 1] {}, {}
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @created_in_a_role() kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    qview.roles [4, 1] {
      // expected-error @+1 {{needs the whole block, but stands in a role}}
      %full = qview.barrier_create : !qview.barrier
    }, {}
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @released_and_committed() kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %free = qview.barrier_create : !qview.barrier
    qview.roles [4, 1] {
      // expected-error @+1 {{that one role releases and that is otherwise only awaited}}
      qview.barrier_release %free
    }, {
      qview.barrier_commit %free
      qview.barrier_wait %free
    }
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @awaited_in_and_after() kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    // expected-error @+1 {{awaited both inside and outside a qview.roles}}
    %full = qview.barrier_create : !qview.barrier
    qview.roles [4, 1] {
      qview.barrier_wait %full
    }, {
      qview.barrier_commit %full
    }
    qview.barrier_commit %full
    qview.barrier_wait %full
    gpu.return
  }
}

// -----
!tile = memref<8x64xf16, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @one_warp(%w: vector<2x16xf16>, %x: !tile, %sums: vector<2x2xf32>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @+1 {{needs whole groups of 128 threads}}
    %pending = qview.mma_start %w, %x, %sums : vector<2x16xf16>, !tile, vector<2x2xf32>
    %next = qview.mma_wait %pending : vector<2x2xf32>
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @chosen_by_a_branch(%m: !map, %i: index, %j: index) workgroup(%t: !tile) kernel {
    %b = qview.barrier_create : !qview.barrier
    %x = gpu.thread_id x
    %first = arith.cmpi eq, %x, %i : index
    %row = scf.execute_region -> index {
      cf.cond_br %first, ^one, ^other
    ^one:
      scf.yield %i : index
    ^other:
      scf.yield %j : index
    }
    // expected-error @+1 {{operand #1 depends on the thread}}
    qview.tensor_map_load %m[%row, %i] into %t signal %b : !map, !tile
    qview.barrier_commit %b
    qview.barrier_wait %b
    gpu.return
  }
}
