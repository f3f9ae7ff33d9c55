run: ['true']
