perfscope_test(listing LABELS threads)
perfscope_pytest(explain)
perfscope_pytest(list LABELS once)
perfscope_test(null_handles)
