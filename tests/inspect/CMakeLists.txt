perfscope_test(listing LABELS threads)
perfscope_pytest(explain)
perfscope_pytest(list)
perfscope_test(null_handles)
