module right {}
