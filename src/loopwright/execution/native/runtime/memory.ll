; The allocator behind memref.alloc.
;
; Each call from outside has a context, which lists the blocks that the call owns, so that nothing leaks
; when it fails or forgets a dealloc. Freed blocks go to a small cache, so that a repeated call finds its
; scratch memory already mapped.

%context = type { i64, i64, i32, ptr }  ; failure, threads, lock, first block
%block = type { ptr, i64, ptr, ptr }    ; next, capacity, data, the scope that frees it

@cache.lock = internal global i32 0
@cache.first = internal global ptr null

declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @posix_memalign(ptr, i64, i64)
declare i32 @madvise(ptr, i64, i32)
declare i32 @sched_yield()

define internal void @lock(ptr %lock) {
entry:
  br label %try
try:
  %old = atomicrmw xchg ptr %lock, i32 1 acquire
  %taken = icmp eq i32 %old, 0
  br i1 %taken, label %done, label %wait
wait:
  call i32 @sched_yield()
  br label %try
done:
  ret void
}

define internal void @unlock(ptr %lock) {
  store atomic i32 0, ptr %lock release, align 4
  ret void
}

; Blocks under 16 KiB come straight from malloc, which serves them well.
define internal i1 @is_cacheable(i64 %capacity) {
  %enough = icmp uge i64 %capacity, 16384
  %fits = icmp ule i64 %capacity, $CACHE_BYTES
  %both = and i1 %enough, %fits
  ret i1 %both
}

; The most recently freed block that fits and wastes at most an eighth, or null.
define internal ptr @take_cached(i64 %needed) {
entry:
  %waste = lshr i64 %needed, 3
  %cacheable = call i1 @is_cacheable(i64 %needed)
  br i1 %cacheable, label %start, label %none
start:
  call void @lock(ptr @cache.lock)
  br label %search
search:
  %link = phi ptr [ @cache.first, %start ], [ %block, %test ]
  %block = load ptr, ptr %link
  %ended = icmp eq ptr %block, null
  br i1 %ended, label %done, label %test
test:
  %capacity.field = getelementptr %block, ptr %block, i32 0, i32 1
  %capacity = load i64, ptr %capacity.field
  %spare = sub i64 %capacity, %needed
  %fits = icmp ule i64 %spare, %waste
  br i1 %fits, label %unlink, label %search
unlink:
  %next = load ptr, ptr %block
  store ptr %next, ptr %link
  br label %done
done:
  call void @unlock(ptr @cache.lock)
  ret ptr %block
none:
  ret ptr null
}

define internal ptr @take_new(i64 %needed) {
entry:
  %slot = alloca ptr
  %is.huge = icmp uge i64 %needed, 2097152
  br i1 %is.huge, label %huge, label %small
small:
  %plain = call ptr @malloc(i64 %needed)
  %failed = icmp eq ptr %plain, null
  br i1 %failed, label %none, label %done
huge:
  %status = call i32 @posix_memalign(ptr %slot, i64 2097152, i64 %needed)
  %granted = icmp eq i32 %status, 0
  br i1 %granted, label %advise, label %none
advise:
  %aligned = load ptr, ptr %slot
  call i32 @madvise(ptr %aligned, i64 %needed, i32 $HUGE_PAGES)
  br label %done
done:
  %block = phi ptr [ %plain, %small ], [ %aligned, %advise ]
  %capacity.field = getelementptr %block, ptr %block, i32 0, i32 1
  store i64 %needed, ptr %capacity.field
  ret ptr %block
none:
  ret ptr null
}

; Give back a block that no context lists. The oldest cached blocks make room for it.
define void @lw.recycle(ptr %freed) noinline {
entry:
  %size.field = getelementptr %block, ptr %freed, i32 0, i32 1
  %size = load i64, ptr %size.field
  %cacheable = call i1 @is_cacheable(i64 %size)
  br i1 %cacheable, label %push, label %discard
discard:
  call void @free(ptr %freed)
  ret void
push:
  call void @lock(ptr @cache.lock)
  %first = load ptr, ptr @cache.first
  store ptr %first, ptr %freed
  store ptr %freed, ptr @cache.first
  br label %walk
walk:
  %link = phi ptr [ %freed, %push ], [ %block, %weigh ]
  %count = phi i64 [ 1, %push ], [ %more, %weigh ]
  %bytes = phi i64 [ %size, %push ], [ %total, %weigh ]
  %block = load ptr, ptr %link
  %ended = icmp eq ptr %block, null
  br i1 %ended, label %cut, label %weigh
weigh:
  %capacity.field = getelementptr %block, ptr %block, i32 0, i32 1
  %capacity = load i64, ptr %capacity.field
  %total = add i64 %bytes, %capacity
  %more = add i64 %count, 1
  %light = icmp ule i64 %total, $CACHE_BYTES
  %few = icmp ule i64 %more, $CACHE_BLOCKS
  %kept = and i1 %light, %few
  br i1 %kept, label %walk, label %cut
cut:
  store ptr null, ptr %link
  call void @unlock(ptr @cache.lock)
  br label %evict
evict:
  %victim = phi ptr [ %block, %cut ], [ %next, %drop ]
  %finished = icmp eq ptr %victim, null
  br i1 %finished, label %done, label %drop
drop:
  %next = load ptr, ptr %victim
  call void @free(ptr %victim)
  br label %evict
done:
  ret void
}

; The data of a new block, or null. `alignment` is a power of two, at least 64.
define noalias ptr @lw.allocate(ptr %cx, i64 %bytes, i64 %alignment, ptr %scope) noinline {
entry:
  %both = or i64 %bytes, %alignment
  %absurd = icmp ugt i64 %both, 281474976710655
  br i1 %absurd, label %none, label %size
size:
  ; Large blocks start at varied places in their page, or they would compete for the same cache sets.
  %is.large = icmp uge i64 %bytes, 65536
  %stagger.mask = select i1 %is.large, i64 4032, i64 0
  %padding = add i64 %alignment, %stagger.mask
  %padded = add i64 %bytes, %padding
  %needed = add i64 %padded, 32
  %cached = call ptr @take_cached(i64 %needed)
  %missed = icmp eq ptr %cached, null
  br i1 %missed, label %fresh, label %place
fresh:
  %new = call ptr @take_new(i64 %needed)
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %none, label %place
place:
  %block = phi ptr [ %cached, %size ], [ %new, %fresh ]
  %address = ptrtoint ptr %block to i64
  %mixed = mul i64 %address, -7046029254386353131
  %hash = lshr i64 %mixed, 52
  %stagger = and i64 %hash, %stagger.mask
  %header = add i64 %stagger, 32
  %earliest = add i64 %address, %header
  %negated = sub i64 0, %earliest
  %alignment.mask = sub i64 %alignment, 1
  %gap = and i64 %negated, %alignment.mask
  %start = add i64 %header, %gap
  %data = getelementptr i8, ptr %block, i64 %start
  %data.field = getelementptr %block, ptr %block, i32 0, i32 2
  store ptr %data, ptr %data.field
  %scope.field = getelementptr %block, ptr %block, i32 0, i32 3
  store ptr %scope, ptr %scope.field
  %lock = getelementptr %context, ptr %cx, i32 0, i32 2
  %list = getelementptr %context, ptr %cx, i32 0, i32 3
  call void @lock(ptr %lock)
  %first = load ptr, ptr %list
  store ptr %first, ptr %block
  store ptr %block, ptr %list
  call void @unlock(ptr %lock)
  ret ptr %data
none:
  ret ptr null
}

; Take the newest block whose word number `field` is `key` off the context's list. Null if there is none.
define internal ptr @unlist(ptr %cx, i64 %field, ptr %key) {
entry:
  %lock = getelementptr %context, ptr %cx, i32 0, i32 2
  %list = getelementptr %context, ptr %cx, i32 0, i32 3
  call void @lock(ptr %lock)
  br label %search
search:
  %link = phi ptr [ %list, %entry ], [ %block, %test ]
  %block = load ptr, ptr %link
  %ended = icmp eq ptr %block, null
  br i1 %ended, label %done, label %test
test:
  %place = getelementptr ptr, ptr %block, i64 %field
  %value = load ptr, ptr %place
  %found = icmp eq ptr %value, %key
  br i1 %found, label %unlink, label %search
unlink:
  %next = load ptr, ptr %block
  store ptr %next, ptr %link
  br label %done
done:
  call void @unlock(ptr %lock)
  ret ptr %block
}

; Make the caller the owner of the block that holds `data`; `free` accepts it. Null if the call does not own it.
define ptr @lw.disown(ptr %cx, ptr %data) noinline {
  %block = call ptr @unlist(ptr %cx, i64 2, ptr %data)
  ret ptr %block
}

; As in MLIR, memory that came from elsewhere is taken to be malloc's.
define void @lw.deallocate(ptr %cx, ptr %data) noinline {
entry:
  %block = call ptr @lw.disown(ptr %cx, ptr %data)
  %is.foreign = icmp eq ptr %block, null
  br i1 %is.foreign, label %foreign, label %own
own:
  call void @lw.recycle(ptr %block)
  ret void
foreign:
  call void @free(ptr %data)
  ret void
}

; Free the blocks that stand in for one scope's stack allocations.
define void @lw.leave_scope(ptr %cx, ptr %scope) noinline {
entry:
  br label %search
search:
  %block = call ptr @unlist(ptr %cx, i64 3, ptr %scope)
  %ended = icmp eq ptr %block, null
  br i1 %ended, label %done, label %drop
drop:
  call void @lw.recycle(ptr %block)
  br label %search
done:
  ret void
}

; Free all that a finished call still owns.
define void @lw.finish(ptr %cx) noinline {
entry:
  %list = getelementptr %context, ptr %cx, i32 0, i32 3
  br label %search
search:
  %block = load ptr, ptr %list
  %ended = icmp eq ptr %block, null
  br i1 %ended, label %done, label %drop
drop:
  %next = load ptr, ptr %block
  store ptr %next, ptr %list
  call void @lw.recycle(ptr %block)
  br label %search
done:
  ret void
}

; In the child of a fork: a cache that another thread was editing is abandoned.
define internal void @reset_cache() {
  %state = load i32, ptr @cache.lock
  %intact = icmp eq i32 %state, 0
  %first = load ptr, ptr @cache.first
  %kept = select i1 %intact, ptr %first, ptr null
  store ptr %kept, ptr @cache.first
  store i32 0, ptr @cache.lock
  ret void
}
