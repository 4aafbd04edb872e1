perfscope_test(checkup LABELS guest)
perfscope_pytest(doctor LABELS once)
