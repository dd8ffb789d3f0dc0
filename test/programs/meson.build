foreach part : ['judging', 'tuned_native', 'racing']
  test(f'programs, @part@', find_program('race_test.sh'), args: part, suite: 'bench', timeout: 120)
endforeach
