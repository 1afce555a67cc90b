test:
	@sh tests/test_slug.sh
