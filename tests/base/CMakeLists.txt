perfscope_test(text LABELS guest)
perfscope_test(containers)
perfscope_test(file)
perfscope_test(descriptor)
