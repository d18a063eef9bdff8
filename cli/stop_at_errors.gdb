set exec-wrapper env LD_PRELOAD="$CUDACHECK_GDB_PRELOAD"
set print thread-events off

# The checker takes faults first. If one is a plain crash, it stops here by the signal below.
handle SIGSEGV nostop noprint pass

# An error. The signal carries the return address in the user's code.
catch signal SIGURG
commands
  silent
  echo cudacheck: stopped. `backtrace` shows the stack and `continue` goes on.\n
  set $cudacheck_place = (unsigned long) $_siginfo._sifields._rt.si_sigval.sival_ptr
  # A leak, or a fault in an earlier kernel, has no frame on the stack.
  set $cudacheck_found = 0
  frame apply all -s -q set $cudacheck_found |= $cudacheck_place - (unsigned long) $pc <= 1
  while $cudacheck_found && $cudacheck_place - (unsigned long) $pc > 1
    up-silently
  end
  frame
end
