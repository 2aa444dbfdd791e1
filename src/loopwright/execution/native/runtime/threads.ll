; The thread pool behind parallel loops. It follows memory.ll in one module.
;
; One loop at a time holds the pool; any other, nested or from another thread, runs where it was called.
; Thread t starts with chunk t, and the other chunks are claimed in increasing order. The caller takes over
; the chunk of a worker that has not started, so a sleeping or descheduled worker never holds a loop up.

; body(context, environment, begin, end), environment, context, iterations, iterations in a chunk, next chunk
%job = type { ptr, ptr, ptr, i64, i64, i64 }
; next, state (0 idle, 1 posted, 2 running), asleep, job, number, padding, mutex, condition
%worker = type { ptr, i32, i32, ptr, i64, [96 x i8], [64 x i8], [64 x i8] }

@pool.busy = internal global i32 0
@pool.first = internal global ptr null
@pool.size = internal global i64 0

declare ptr @aligned_alloc(i64, i64)
declare i32 @clock_gettime(i32, ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_signal(ptr)

define internal i64 @nanoseconds() {
  %time = alloca { i64, i64 }
  call i32 @clock_gettime(i32 0, ptr %time)
  %fields = load { i64, i64 }, ptr %time
  %seconds = extractvalue { i64, i64 } %fields, 0
  %fraction = extractvalue { i64, i64 } %fields, 1
  %whole = mul i64 %seconds, 1000000000
  %total = add i64 %whole, %fraction
  ret i64 %total
}

; Whether `state` became `wanted` in time. Waking a thread costs more than many a loop, so this spins for
; about 0.1 ms and then keeps looking, while it offers the core to others.
define internal i1 @await(ptr %state, i32 %wanted) {
entry:
  br label %spin
spin:
  %tries = phi i32 [ 0, %entry ], [ %more, %pause ]
  %early = load atomic i32, ptr %state acquire, align 4
  %prompt = icmp eq i32 %early, %wanted
  br i1 %prompt, label %arrived, label %pause
pause:
  call void @llvm.$PAUSE
  %more = add i32 %tries, 1
  %eager = icmp ult i32 %more, 4096
  br i1 %eager, label %spin, label %slow
slow:
  %start = call i64 @nanoseconds()
  br label %poll
poll:
  call i32 @sched_yield()
  %late = load atomic i32, ptr %state acquire, align 4
  %found = icmp eq i32 %late, %wanted
  br i1 %found, label %arrived, label %clock
clock:
  %now = call i64 @nanoseconds()
  %waited = sub i64 %now, %start
  %patient = icmp ult i64 %waited, $POLL_NANOSECONDS
  br i1 %patient, label %poll, label %tired
arrived:
  ret i1 true
tired:
  ret i1 false
}

define internal void @work(ptr %job, i64 %first) {
entry:
  %fields = load { ptr, ptr, ptr, i64, i64 }, ptr %job
  %body = extractvalue { ptr, ptr, ptr, i64, i64 } %fields, 0
  %environment = extractvalue { ptr, ptr, ptr, i64, i64 } %fields, 1
  %cx = extractvalue { ptr, ptr, ptr, i64, i64 } %fields, 2
  %count = extractvalue { ptr, ptr, ptr, i64, i64 } %fields, 3
  %grain = extractvalue { ptr, ptr, ptr, i64, i64 } %fields, 4
  %next = getelementptr %job, ptr %job, i32 0, i32 5
  br label %check
check:
  %chunk = phi i64 [ %first, %entry ], [ %claimed, %claim ]
  %begin = mul i64 %chunk, %grain
  %inside = icmp ult i64 %begin, %count
  %failure = load atomic i64, ptr %cx monotonic, align 8
  %healthy = icmp eq i64 %failure, 0
  %go = and i1 %inside, %healthy
  br i1 %go, label %run, label %done
run:
  %limit = add i64 %begin, %grain
  %end = call i64 @llvm.umin.i64(i64 %limit, i64 %count)
  call void %body(ptr %cx, ptr %environment, i64 %begin, i64 %end)
  ; Looking first keeps the line shared when nothing is left.
  %seen = load atomic i64, ptr %next monotonic, align 8
  %seen.begin = mul i64 %seen, %grain
  %left = icmp ult i64 %seen.begin, %count
  br i1 %left, label %claim, label %done
claim:
  %claimed = atomicrmw add ptr %next, i64 1 monotonic
  br label %check
done:
  ret void
}

; Returns when `post` has been called, perhaps for a job that the caller has since taken back.
define internal void @sleep_until_posted(ptr %worker) {
entry:
  %state = getelementptr %worker, ptr %worker, i32 0, i32 1
  %asleep = getelementptr %worker, ptr %worker, i32 0, i32 2
  %mutex = getelementptr %worker, ptr %worker, i32 0, i32 6
  %condition = getelementptr %worker, ptr %worker, i32 0, i32 7
  call i32 @pthread_mutex_lock(ptr %mutex)
  store atomic i32 1, ptr %asleep seq_cst, align 4
  %now = load atomic i32, ptr %state seq_cst, align 4
  %posted = icmp eq i32 %now, 1
  br i1 %posted, label %done, label %wait
wait:
  call i32 @pthread_cond_wait(ptr %condition, ptr %mutex)
  br label %done
done:
  store atomic i32 0, ptr %asleep seq_cst, align 4
  call i32 @pthread_mutex_unlock(ptr %mutex)
  ret void
}

define internal ptr @serve(ptr %worker) {
entry:
  %state = getelementptr %worker, ptr %worker, i32 0, i32 1
  %job.field = getelementptr %worker, ptr %worker, i32 0, i32 3
  %number.field = getelementptr %worker, ptr %worker, i32 0, i32 4
  br label %wait
wait:
  %posted = call i1 @await(ptr %state, i32 1)
  br i1 %posted, label %accept, label %rest
rest:
  call void @sleep_until_posted(ptr %worker)
  br label %wait
accept:
  %exchange = cmpxchg ptr %state, i32 1, i32 2 acquire monotonic
  %accepted = extractvalue { i32, i1 } %exchange, 1
  br i1 %accepted, label %run, label %wait
run:
  %job = load ptr, ptr %job.field
  %number = load i64, ptr %number.field
  call void @work(ptr %job, i64 %number)
  store atomic i32 0, ptr %state release, align 4
  br label %wait
}

; Start workers until there are `wanted`, or the system refuses. Returns how many of them can be used.
define internal i64 @hire(i64 %wanted) {
entry:
  %thread = alloca ptr
  br label %check
check:
  %size = load i64, ptr @pool.size
  %enough = icmp uge i64 %size, %wanted
  br i1 %enough, label %done, label %allocate
allocate:
  %worker = call ptr @aligned_alloc(i64 128, i64 256)
  %failed = icmp eq ptr %worker, null
  br i1 %failed, label %done, label %start
start:
  store [16 x i64] zeroinitializer, ptr %worker
  %number = add i64 %size, 1
  %number.field = getelementptr %worker, ptr %worker, i32 0, i32 4
  store i64 %number, ptr %number.field
  %mutex = getelementptr %worker, ptr %worker, i32 0, i32 6
  %condition = getelementptr %worker, ptr %worker, i32 0, i32 7
  call i32 @pthread_mutex_init(ptr %mutex, ptr null)
  call i32 @pthread_cond_init(ptr %condition, ptr null)
  %status = call i32 @pthread_create(ptr %thread, ptr null, ptr @serve, ptr %worker)
  %started = icmp eq i32 %status, 0
  br i1 %started, label %find, label %refused
find:
  %link = phi ptr [ @pool.first, %start ], [ %following, %find ]
  %following = load ptr, ptr %link
  %last = icmp eq ptr %following, null
  br i1 %last, label %append, label %find
append:
  store ptr %worker, ptr %link
  store i64 %number, ptr @pool.size
  br label %check
refused:
  call void @free(ptr %worker)
  br label %done
done:
  %usable = call i64 @llvm.umin.i64(i64 %size, i64 %wanted)
  ret i64 %usable
}

define internal void @post(ptr %worker, ptr %job) {
entry:
  %state = getelementptr %worker, ptr %worker, i32 0, i32 1
  %asleep = getelementptr %worker, ptr %worker, i32 0, i32 2
  %job.field = getelementptr %worker, ptr %worker, i32 0, i32 3
  store ptr %job, ptr %job.field
  store atomic i32 1, ptr %state seq_cst, align 4
  %flag = load atomic i32, ptr %asleep seq_cst, align 4
  %awake = icmp eq i32 %flag, 0
  br i1 %awake, label %done, label %wake
wake:
  %mutex = getelementptr %worker, ptr %worker, i32 0, i32 6
  %condition = getelementptr %worker, ptr %worker, i32 0, i32 7
  call i32 @pthread_mutex_lock(ptr %mutex)
  call i32 @pthread_mutex_unlock(ptr %mutex)
  call i32 @pthread_cond_signal(ptr %condition)
  br label %done
done:
  ret void
}

define internal void @collect(ptr %worker, ptr %job) {
entry:
  %state = getelementptr %worker, ptr %worker, i32 0, i32 1
  %now = load atomic i32, ptr %state monotonic, align 4
  %late = icmp eq i32 %now, 1
  br i1 %late, label %withdraw, label %wait
withdraw:
  %exchange = cmpxchg ptr %state, i32 1, i32 0 monotonic monotonic
  %withdrawn = extractvalue { i32, i1 } %exchange, 1
  br i1 %withdrawn, label %take.over, label %wait
take.over:
  %number.field = getelementptr %worker, ptr %worker, i32 0, i32 4
  %number = load i64, ptr %number.field
  call void @work(ptr %job, i64 %number)
  ret void
wait:
  %finished = call i1 @await(ptr %state, i32 0)
  br i1 %finished, label %done, label %wait
done:
  ret void
}

define internal void @for_workers(i64 %count, ptr %action, ptr %job) {
entry:
  br label %check
check:
  %link = phi ptr [ @pool.first, %entry ], [ %worker, %act ]
  %left = phi i64 [ %count, %entry ], [ %fewer, %act ]
  %ended = icmp eq i64 %left, 0
  br i1 %ended, label %done, label %act
act:
  %worker = load ptr, ptr %link
  call void %action(ptr %worker, ptr %job)
  %fewer = sub i64 %left, 1
  br label %check
done:
  ret void
}

; Run `body` over the iterations from 0 to `count`, which is positive.
define void @lw.parallel(ptr %cx, ptr %body, ptr %environment, i64 %count) noinline {
entry:
  %job = alloca %job, align 64
  %allowed.field = getelementptr %context, ptr %cx, i32 0, i32 1
  %allowed = load i64, ptr %allowed.field
  %useful = call i64 @llvm.umin.i64(i64 %allowed, i64 %count)
  %alone = icmp ule i64 %useful, 1
  br i1 %alone, label %serial, label %acquire
acquire:
  %busy = atomicrmw xchg ptr @pool.busy, i32 1 acquire
  %free = icmp eq i32 %busy, 0
  br i1 %free, label %fork, label %serial
serial:
  call void %body(ptr %cx, ptr %environment, i64 0, i64 %count)
  ret void
fork:
  %wanted = sub i64 %useful, 1
  %workers = call i64 @hire(i64 %wanted)
  %threads = add i64 %workers, 1
  %chunks = mul i64 %threads, 64
  %share = udiv i64 %count, %chunks
  %coarse = add i64 %share, 1
  %few = icmp ule i64 %count, 512
  %grain = select i1 %few, i64 1, i64 %coarse
  %with.body = insertvalue %job poison, ptr %body, 0
  %with.environment = insertvalue %job %with.body, ptr %environment, 1
  %with.context = insertvalue %job %with.environment, ptr %cx, 2
  %with.count = insertvalue %job %with.context, i64 %count, 3
  %with.grain = insertvalue %job %with.count, i64 %grain, 4
  %fields = insertvalue %job %with.grain, i64 %threads, 5
  store %job %fields, ptr %job
  call void @for_workers(i64 %workers, ptr @post, ptr %job)
  call void @work(ptr %job, i64 0)
  call void @for_workers(i64 %workers, ptr @collect, ptr %job)
  call void @unlock(ptr @pool.busy)
  ret void
}

; The child of a fork has no workers.
define void @lw.after_fork() {
  store i32 0, ptr @pool.busy
  store ptr null, ptr @pool.first
  store i64 0, ptr @pool.size
  call void @reset_cache()
  ret void
}
