from manyturn.scripts.main import main

raise SystemExit(main())
