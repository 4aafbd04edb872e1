perfscope_pytest(manual LABELS once)
perfscope_pytest(headers LABELS once)
perfscope_pytest(demo LABELS once)
