run: [cp, /dev/null, in]
matrix:
  FAULT: [EACCES path=in, EIO call=open path=in, EIO path=elsewhere]
faults: ['${FAULT}']
