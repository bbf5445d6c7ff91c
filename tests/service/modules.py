"""Small modules for the real worker."""


def loop_module(body: str = "%value = add i64 %i, 1", stored: str = "i64") -> str:
    """One loop, which stores in a[i] the %value that `body` defines."""
    return f"""
define void @fill(ptr %a, i64 %n) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  {body}
  %at = getelementptr inbounds {stored}, ptr %a, i64 %i
  store {stored} %value, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""
